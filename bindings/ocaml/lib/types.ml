(* runtime.c and models.c rely on the order of the constructors and fields. *)


type tensor
type tensor_map
type generator
type layer
type optimizer
type callback
type model
type loader

type dtype = U8 | U16 | U32 | U64 | I8 | I16 | I32 | I64 | F16 | BF16 | F32 | F64 | C64 | C128 | Boolean

type memory_format = Contiguous | Preserve | ChannelsLast | ChannelsLast3d

type graph = Free_graph | Retain_graph | Create_graph

type scalar = Bool of bool | Int of int | Int64 of int64 | UInt64 of int64 | Float of float | Complex of Complex.t

module Port = struct
  type size = Fixed of int | Dynamic of string
  type t = { name : string; dtype : dtype option; sizes : size array option; is_sequence : bool; is_optional : bool }
end

type error =
  | Argument | Handle | Shape | Dtype | Index | Numeric | Autograd | Memory | Io | Format | Device | Limit | Callback
  | Internal

exception Error of error * string

type device = int

let cpu = 0

let cuda index =
  if index < 0 || index > 0xffff then raise (Error (Device, Printf.sprintf "no GPU has the index %d" index));
  0x10000 + index

external function_new : (tensor list -> (tensor list, string) result) -> callback = "ml_tenon_function_new"
external check_version : unit -> unit = "ml_tenon_check_version"

let callback body = function_new (fun inputs -> try Ok (body inputs) with e -> Result.Error (Printexc.to_string e))

let () =
  Callback.register_exception "tenon error" (Error (Internal, ""));
  Printexc.register_printer (function Error (_, message) -> Some ("Tenon.Error: " ^ message) | _ -> None);
  check_version ()
