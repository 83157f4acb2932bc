type ('a, 'b) t = { dtype : ('a, 'b) Dtypes.dtype; raw : Types.tensor }
