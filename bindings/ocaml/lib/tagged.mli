(** What an {!Nx.t} is: a tensor with the witness of its dtype. *)

type ('a, 'b) t = { dtype : ('a, 'b) Dtypes.dtype; raw : Types.tensor }
