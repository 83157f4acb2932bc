(* Training with typed tensors. It runs beside the exported models. *)

open Tenon.Typed

let expect name holds = if not holds then failwith name

let has part text =
  let length = String.length part in
  List.exists (fun at -> String.sub text at length = part) (List.init (max 0 (String.length text - length + 1)) Fun.id)

(* The result's own constructor is in sight. *)
let outcome f = match f () with _ -> Ok () | exception Tenon.Error (_, message) -> Error message
let fails part f = match outcome f with Ok () -> false | Error message -> has part message

let counting () =
  let inner = Layer.linear ~in_features:2 ~out_features:2 () in
  Layer.define ~title:"Counting" ~layers:[ ("inner", inner) ]
    ~parameters:[ ("gain", Nx.ones Float32 [| 2 |]) ]
    ~buffers:[ ("calls", Nx.scalar Float32 0.) ]
    Float32 Float32
  @@ fun { own; training } x ->
  if training then ignore (Nx.iadd_s (own "calls") 1.);
  Nx.mul (own "gain") (Layer.forward inner x)

let () =
  let layer = counting () and x = Nx.ones Float32 [| 3; 2 |] in
  backward (Loss.mse (Layer.forward layer x) x);
  Layer.set_training ~training:false layer;
  ignore (Layer.forward layer x);
  let parameters = Layer.parameters layer in
  expect "names" (Tensor_map.names parameters = [ "gain"; "inner.weight"; "inner.bias" ]);
  expect "a gradient" (Option.is_some (grad_of (Tensor_map.get ~name:"gain" Float32 parameters)));
  expect "clipping" (Nx.item [] (Optimizer.clip_grad_norm ~limit:1e-3 parameters) > 1e-3);
  expect "a buffer" (Nx.item [] (Tensor_map.get ~name:"calls" Float32 (Layer.buffers layer)) = 1.);
  expect "a tree" (has "Counting" (Layer.to_string layer));
  expect "the layer's name" (fails "inner" (fun () -> Layer.forward layer (Nx.ones Float32 [| 3 |])));
  Layer.cast ~dtype:F64 layer;
  expect "a cast" (fails "f64" (fun () -> Layer.forward layer x))

let () =
  let weight = Init.orthogonal (Nx.empty Float64 [| 3; 5 |]) in
  expect "orthogonal" (Nx.(item [] (max (abs (sub (matmul weight (transpose weight)) (identity Float64 3))))) < 1e-12);
  let scores = Nx.zeros Float64 [| 2; 3; 4 |] in
  expect "classes last" (Float.abs (Nx.item [] (Loss.cross_entropy scores (Nx.zeros Int64 [| 2; 3 |])) -. log 4.) < 1e-12)

let () =
  let labels = Nx.arange Int64 0 10 1 in
  let epoch_of epoch loader =
    let seen = ref [] in
    Loader.iter ~epoch (fun batch -> seen := !seen @ batch) loader;
    !seen
  in
  let own = Loader.create ~samples:10 ~batch_size:4 Array.to_list in
  expect "an epoch" (List.sort compare (epoch_of 0 own) = List.init 10 Fun.id && epoch_of 0 own <> epoch_of 1 own);
  let seen = ref [] in
  let keep (x, y) = if Nx.to_array (Nx.cast Int64 x) = Nx.to_array y then seen := !seen @ Array.to_list (Nx.to_array (Nx.cast Int y)) in
  Loader.iter ~epoch:1 keep (Loader.of_tensors ~batch_size:4 (Nx.cast Float32 labels) labels);
  expect "tensors" (!seen = epoch_of 1 own);
  Loader.shard ~rank:1 ~ranks:2 own;
  expect "a shard" (List.length (epoch_of 0 own) = 5);

  let raw = Tenon.Loader.create ~samples:4 ~batch_size:2 (Tenon.callback Fun.id) in
  Tenon.Loader.prefetch raw;
  expect "no OCaml on Tenon's thread" (fails "own thread" (fun () -> Tenon.Loader.next raw))

let () =
  let model = Model.load "affine.onnx" and x = Nx.ones Float32 [| 2; 3 |] in
  expect "a model" (Nx.to_array (Model.call model x) = Nx.to_array (List.hd (Model.run Float64 model [ Any x ])))
