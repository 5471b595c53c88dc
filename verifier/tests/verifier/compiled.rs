//! The code generator's own steps.
