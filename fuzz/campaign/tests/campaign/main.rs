//! The promises of the generator and of campaigns, and the seeds of the cargo-fuzz targets.

mod campaign;
mod generator;
mod seeds;
