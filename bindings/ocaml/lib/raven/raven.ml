module Nx = Raven_nx
module Rune = Rune
