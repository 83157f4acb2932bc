open Tenon

let () =
  let one = Raw.ones [| int_of_string Sys.argv.(2) |] in
  let sum = ref one in
  for _ = 1 to int_of_string Sys.argv.(1) do
    sum := Raw.add !sum one
  done
