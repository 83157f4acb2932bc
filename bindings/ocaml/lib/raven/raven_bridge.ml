open Raven_dtypes

let guard body =
  try body () with
  | Types.Error ((Argument | Shape | Dtype | Index | Numeric), message) -> invalid_arg message
  | Types.Error (_, message) -> failwith message

type ('a, 'b) counterpart = Same of ('a, 'b) Nx.dtype | Lacking of string

let counterpart : type a b. (a, b) dtype -> (a, b) counterpart = function
  | Float16 -> Same Float16
  | Float32 -> Same Float32
  | Float64 -> Same Float64
  | Int8 -> Same Int8
  | UInt8 -> Same UInt8
  | Int16 -> Same Int16
  | UInt16 -> Same UInt16
  | Int32 -> Same Int32
  | Int64 -> Same Int64
  | Int -> Same Int
  | NativeInt -> Same NativeInt
  | Complex32 -> Same Complex32
  | Complex64 -> Same Complex64
  | BFloat16 -> Same BFloat16
  | Bool -> Same Bool
  | Int4 -> Lacking "int4"
  | UInt4 -> Lacking "uint4"
  | Float8_e4m3 -> Lacking "float8_e4m3"
  | Float8_e5m2 -> Lacking "float8_e5m2"
  | Complex16 -> Lacking "complex16"
  | QInt8 -> Lacking "qint8"
  | QUInt8 -> Lacking "quint8"

let name dtype = match counterpart dtype with Same dtype -> Nx.dtype_to_string dtype | Lacking name -> name
let native dtype = match counterpart dtype with Same dtype -> dtype | Lacking name -> invalid_arg ("Tenon has no dtype " ^ name)

let foreign : type a b. (a, b) Nx.dtype -> (a, b) dtype = function
  | Float16 -> Float16
  | Float32 -> Float32
  | Float64 -> Float64
  | Int8 -> Int8
  | UInt8 -> UInt8
  | Int16 -> Int16
  | UInt16 -> UInt16
  | Int32 -> Int32
  | Int64 -> Int64
  | Int -> Int
  | NativeInt -> NativeInt
  | Complex32 -> Complex32
  | Complex64 -> Complex64
  | BFloat16 -> BFloat16
  | Bool -> Bool
  | UInt32 -> invalid_arg "Raven has no dtype uint32"
  | UInt64 -> invalid_arg "Raven has no dtype uint64"
