//! The `em` command.

fn main() {}
