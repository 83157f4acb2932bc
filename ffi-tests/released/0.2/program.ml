open Tenon.Typed
open Tenon.Raven

let () =
  let table = Tensor_map.get ~name:"table" Float32 (Tensor_map.load Sys.argv.(1)) in
  let slope = Rune.(jit (grad (fun x -> sum ~axes:[ 0; 1 ] Infix.(x @@ transpose table)))) (Nx.ones Nx.float32 [| 1; 32 |]) in
  Printf.printf "%s %g\n" (Tenon.Tensor.encoding (Tenon.Nx.raw table)) (Nx.item [ 0; -1 ] slope)
