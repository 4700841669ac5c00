//! What the loop's thread and the side thread pass to each other.

pub mod code;
pub mod heap;
pub mod live;
pub mod mailbox;
pub mod message;
pub mod open_requests;
pub mod word;
