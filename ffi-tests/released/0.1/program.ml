open Tenon

let () =
  let table = Nx.of_raw Int32 (Tensor_map.get ~name:"" (Raw.load Sys.argv.(1))) in
  let column = Nx.(cast float64 (slice [ A; I 1 ] table)) in
  Printf.printf "%g\n" Nx.(item [] (sum (grad (fun x -> sum (mul x x)) column)))
