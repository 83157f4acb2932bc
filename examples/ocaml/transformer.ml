(* Trains a small transformer to continue sequences that repeat after three tokens, and then runs an exported model.

   [transformer CHECKPOINT EPOCHS MODEL] goes on from the checkpoint, if it is there, until that many epochs are done. *)

open Tenon.Typed

let width = 32
let linear in_features out_features = Layer.linear ~in_features ~out_features ()

let block () =
  let norm = Layer.layer_norm [| width |] in
  let attention = Layer.multihead_attention ~width ~heads:4 ~batch_first:true ~causal:true () in
  let mlp =
    Layer.sequential [ Layer.layer_norm [| width |]; linear width (2 * width); Layer.activation "gelu"; linear (2 * width) width ]
  in
  Layer.define ~title:"Block" ~layers:[ ("norm", norm); ("attention", attention); ("mlp", mlp) ] Float32 Float32 @@ fun _ x ->
  let x = Nx.add x (Layer.forward attention (Layer.forward norm x)) in
  Nx.add x (Layer.forward mlp x)

let transformer () =
  let tokens = Layer.embedding ~count:10 ~width () in
  let body = Layer.sequential [ block (); block (); linear width 10 ] in
  let parameters = [ ("positions", Nx.randn Float32 [| 11; width |]) ] in
  Layer.define ~title:"Transformer" ~parameters ~layers:[ ("tokens", tokens); ("body", body) ] Int64 Float32 @@ fun { own; _ } ids ->
  Layer.forward body (Nx.add (Layer.forward_as Float32 tokens ids) (own "positions"))

let () =
  let path = Sys.argv.(1) and epochs = int_of_string Sys.argv.(2) in
  manual_seed 0;
  let sequences = Nx.tile [| 1; 4 |] (Nx.randint Int64 ~high:10 [| 256; 3 |] 0) in
  (* The first three tokens cannot be foreseen. *)
  let loader = Loader.of_tensors ~batch_size:32 (Nx.slice [ A; R (0, 11) ] sequences) (Nx.slice [ A; R (3, 12) ] sequences) in
  let model = transformer () in
  let optimizer = Optimizer.adam ~rate:0.003 (Layer.parameters model) in
  let resume saved =
    Layer.load ~prefix:"model." model saved;
    Optimizer.load ~prefix:"optimizer." optimizer saved;
    Nx.item [] (Tensor_map.get ~name:"epochs" Int saved)
  in
  let first = if Sys.file_exists path then resume (Tensor_map.load path) else 0 in

  let step =
    jit2 ~strict:true @@ fun ids targets ->
    Optimizer.zero_grad optimizer;
    let loss = Loss.cross_entropy (Nx.slice [ A; R (2, 11) ] (Layer.forward_as Float32 model ids)) targets in
    backward loss;
    Optimizer.step optimizer;
    Nx.detach loss
  in
  for epoch = first to epochs - 1 do
    let loss = ref (Nx.scalar Float32 0.) in
    Loader.iter ~epoch (fun (ids, targets) -> loss := step ids targets) loader;
    let saved = Tensor_map.of_list [ ("epochs", Nx.scalar Int (epoch + 1)) ] in
    Layer.save ~prefix:"model." model saved;
    Optimizer.save ~prefix:"optimizer." optimizer saved;
    Tensor_map.save ~path saved;
    Printf.printf "epoch %d loss %g\n" epoch (Nx.item [] !loss)
  done;

  Nx.print (Model.call (Model.load Sys.argv.(3)) (Nx.ones Float32 [| 1; 3 |]))
