//! What the reader of a format is given: a file's bytes, its neighbours, and the user's options.

pub mod incoming;
pub mod options;
