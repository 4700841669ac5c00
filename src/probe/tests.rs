mod iterations;
mod safety;
mod tasks;
