let () =
  [ "Tenon.pp"; "Tenon.Nx.pp" ]
  |> List.iter (fun printer ->
         let phrase = !Toploop.parse_toplevel_phrase (Lexing.from_string ("#install_printer " ^ printer ^ ";;")) in
         ignore (Toploop.execute_phrase false Format.err_formatter phrase))
