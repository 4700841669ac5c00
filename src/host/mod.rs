//! The only `unsafe` code: libuv, V8, Node-API, clocks and teardown, behind safe types.

mod attachment;
mod clock;
mod context;
mod descriptor;
mod direct_calls;
mod engine;
mod engine_hooks;
mod exit;
mod guarded_probe;
mod loop_waker;
mod markers;
mod memory;
mod private_fields;
mod private_loop;
mod promises;
mod proof;
mod remote;
mod requests;
#[cfg_attr(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))), path = "no_sampler.rs")]
mod sampler;
mod scheduling;
mod shared_mailbox;
#[cfg_attr(not(target_os = "linux"), path = "no_thread_pool.rs")]
mod thread_pool;
mod time_slice;
mod valgrind;

pub use attachment::Attachment;
pub use descriptor::Descriptor;
pub use direct_calls::{DirectCall, export_directly};
pub use exit::at_process_exit;
pub use guarded_probe::HostProbe;
pub use memory::default_young_generation;
pub use promises::watch_promise;
pub use remote::Remote;
pub use requests::{Caller, current_request};
pub use scheduling::process_cpu_time;
pub use shared_mailbox::share_mailbox;
pub use thread_pool::ThreadPool;
pub use time_slice::ask_for_short_turns;
