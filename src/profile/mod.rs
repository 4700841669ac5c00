//! Stacks: their names and their original positions.

pub mod source_maps;
