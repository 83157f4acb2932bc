module Nx = Nx
module Autograd = Autograd
module Plan = Plan
module Trace = Trace
module Generator = Raw.Generator

let like x raw = Nx.of_raw (Nx.dtype x) raw
let manual_seed seed = Raw.manual_seed (Int64.of_int seed)
let backward x = Raw.Tensor.backward (Nx.raw x)
let grad_of x = Option.map (like x) (Raw.Tensor.grad (Nx.raw x))

let jit2 ?strict f =
  (* Each dtype is noted as it first goes by. *)
  let inputs = ref None and output = ref None in
  let body raws =
    let first, second = Option.get !inputs in
    let result = f (Nx.of_raw first (List.nth raws 0)) (Nx.of_raw second (List.nth raws 1)) in
    output := Some (Nx.dtype result);
    [ Nx.raw result ]
  in
  let compiled = Plan.jit ?strict body in
  fun a b ->
    inputs := Some (Nx.dtype a, Nx.dtype b);
    let results = compiled [ Nx.raw a; Nx.raw b ] in
    Nx.of_raw (Option.get !output) (List.hd results)

type any = Any : ('a, 'b) Nx.t -> any

module Tensor_map = struct
  include Raw.Tensor_map

  let set ~name map x = set ~name map (Nx.raw x)
  let get ~name dtype map = Nx.of_raw dtype (get ~name map)
  let names map = List.init (size map) (fun index -> name ~index map)
  let load = Raw.load
  let save = Raw.save

  let of_list entries =
    let map = create () in
    List.iter (fun (name, x) -> set ~name map x) entries;
    map
end

module Layer = struct
  include Raw.Layer

  let forward_as dtype layer x = Nx.of_raw dtype (forward layer (Nx.raw x))
  let forward layer x = forward_as (Nx.dtype x) layer x

  let apply layer xs =
    let outputs = apply layer (List.map (fun x -> Some (Nx.raw x)) xs) in
    List.map (like (List.hd xs)) outputs

  type ('a, 'b) call = { own : string -> ('a, 'b) Nx.t; training : bool }

  (* A converted copy would lose what is written to a buffer. *)
  let unconverted dtype name raw =
    if Raw.Tensor.dtype raw <> Element.code dtype then Element.fail Dtype "%s is not %s" name (Nx.dtype_to_string dtype);
    Nx.of_raw dtype raw

  let define ?(parameters = []) ?(buffers = []) ?(layers = []) ~title input output forward =
    let names = List.map fst (parameters @ buffers) in
    let run ~training tensors =
      if List.length tensors <> 1 + List.length names then Element.fail Argument "it takes one input";
      let own name =
        match List.assoc_opt name (List.combine names (List.tl tensors)) with
        | Some raw -> unconverted output name raw
        | None -> Element.fail Index "there is no parameter or buffer called %s" name
      in
      [ Nx.raw (forward { own; training } (Nx.of_raw input (List.hd tensors))) ]
    in
    custom ~title ~parameters:(Tensor_map.of_list parameters) ~buffers:(Tensor_map.of_list buffers) ~names:(List.map fst layers)
      ~layers:(List.map snd layers) ~evaluate:(Types.callback (run ~training:false)) (Types.callback (run ~training:true))
end

module Optimizer = struct
  include Raw.Optimizer

  let clip_grad_norm ~limit parameters = Nx.of_raw Float64 (Raw.clip_grad_norm_tensor ~limit parameters)
end

module Init = struct
  let filled fill weight =
    fill (Nx.raw weight);
    weight

  let gain = Raw.init_gain
  let xavier_uniform ?gain ?generator weight = filled (Raw.init_xavier_uniform ?gain ?generator) weight
  let xavier_normal ?gain ?generator weight = filled (Raw.init_xavier_normal ?gain ?generator) weight
  let orthogonal ?gain ?generator weight = filled (Raw.init_orthogonal ?gain ?generator) weight
  let kaiming_uniform ?gain ?fan_out ?generator weight = filled (Raw.init_kaiming_uniform ?gain ?fan_out ?generator) weight
  let kaiming_normal ?gain ?fan_out ?generator weight = filled (Raw.init_kaiming_normal ?gain ?fan_out ?generator) weight

  let truncated_normal ?mean ?deviation ?low ?high ?generator weight =
    filled (Raw.init_truncated_normal ?mean ?deviation ?low ?high ?generator) weight
end

module Loss = struct
  let between loss prediction target = like prediction (loss (Nx.raw prediction) (Nx.raw target))

  let cross_entropy ?label_smoothing scores labels =
    let classes_second = if Nx.ndim scores > 2 then Nx.moveaxis (-1) 1 scores else scores in
    between (Raw.cross_entropy_loss ?label_smoothing) classes_second labels

  let binary_cross_entropy_with_logits scores = between (fun x y -> Raw.binary_cross_entropy_with_logits x y) scores
  let mse prediction = between (fun x y -> Raw.mse_loss x y) prediction
  let l1 prediction = between (fun x y -> Raw.l1_loss x y) prediction
end

module Loader = struct
  type 'batch t = { loader : Types.loader; batch : Types.tensor list -> 'batch }

  let of_tensors ?shuffle ?seed ?drop_last ~batch_size inputs labels =
    let loader = Raw.Loader.of_tensors ?shuffle ?seed ?drop_last ~batch_size [ Nx.raw inputs; Nx.raw labels ] in
    Raw.Loader.prefetch loader;
    { loader; batch = (fun raws -> (like inputs (List.nth raws 0), like labels (List.nth raws 1))) }

  let create ?shuffle ?seed ?drop_last ~samples ~batch_size fetch =
    let loader = Raw.Loader.create ?shuffle ?seed ?drop_last ~samples ~batch_size (Types.callback Fun.id) in
    { loader; batch = (fun indices -> fetch (Element.to_array Int (List.hd indices))) }

  let shard ~rank ~ranks { loader; _ } = Raw.Loader.shard ~rank ~ranks loader
  let size { loader; _ } = Raw.Loader.size loader

  let iter ~epoch f { loader; batch } =
    Raw.Loader.start ~epoch loader;
    for _ = 1 to Raw.Loader.size loader do
      f (batch (Raw.Loader.next loader))
    done
end

module Model = struct
  include Model

  let run dtype model inputs = List.map (Nx.of_raw dtype) (run model (List.map (fun (Any x) -> Nx.raw x) inputs))
  let call model x = List.hd (run (Nx.dtype x) model [ Any x ])
end
