(* Trains a small network to tell the points inside a circle from those outside. *)

open Tenon.Typed

let () =
  let points = Nx.(Infix.((rand float32 [| 512; 2 |] *$ 2.) -$ 1.)) in
  let labels = Nx.(cast int64 (less_s (sum ~axes:[| 1 |] (square points)) 0.6)) in

  let linear in_features out_features = Layer.linear ~in_features ~out_features () in
  let model = Layer.sequential [ linear 2 32; Layer.activation "tanh"; linear 32 2 ] in
  let optimizer = Optimizer.adam ~rate:0.03 (Layer.parameters model) in
  for _ = 1 to 300 do
    Optimizer.zero_grad optimizer;
    backward (Loss.cross_entropy (Layer.forward model points) labels);
    Optimizer.step optimizer
  done;

  let scores = Autograd.no_grad (fun () -> Layer.forward model points) in
  let is_right = Nx.(equal (cast int64 (argmax ~axis:1 scores)) labels) in
  Printf.printf "accuracy %g\n" Nx.(item [] (mean (cast float32 is_right)))
