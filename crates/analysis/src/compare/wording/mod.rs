//! The comparison in plain sentences.

mod causes;
mod phrases;
mod summary;
mod warnings;

pub use summary::summary;
pub use warnings::{unread, warnings};
