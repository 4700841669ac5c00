//! Stacks: names and positions, never values.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub const ANONYMOUS: &str = "<anonymous>";
/// The file of WebAssembly. That of a dependency which called it follows.
pub const WASM: &str = "wasm:";

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Frame {
    pub function: Arc<str>,
    pub file: Arc<str>,
    pub line: u32,
    pub column: u32,
}

/// Whose code a frame is, in the order in which blame prefers them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    Application,
    /// Code with no file counts too, since it is nearly always a library that generates it.
    Dependency,
    Node,
}

impl Frame {
    pub fn owner(&self) -> Owner {
        match &*self.file {
            file if file.starts_with("node:") => Owner::Node,
            file if file == ANONYMOUS || file.starts_with(WASM) => Owner::Dependency,
            _ if self.package().is_some() => Owner::Dependency,
            _ => Owner::Application,
        }
    }

    pub fn is_nodes(&self) -> bool {
        self.file.starts_with("node:")
    }

    /// The file's path, from its package's name on.
    pub fn path_in_dependency(&self) -> Option<&str> {
        self.file.rsplit_once("/node_modules/").map(|(_, path)| path)
    }

    pub fn package(&self) -> Option<&str> {
        let path = self.path_in_dependency()?;
        let end = path.match_indices('/').nth(usize::from(path.starts_with('@')));
        Some(&path[..end.map_or(path.len(), |(at, _)| at)])
    }
}

/// The one meaning of "the same function": its name, its file, and where in that file it begins. It
/// is a hash of those as V8 gave them, so applying a source map does not change it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId(pub u64);

/// A line and a column, from one. Zero is unknown.
pub type Place = (u32, u32);

impl FunctionId {
    pub fn new(name: &str, file: &str, start: Place) -> Self {
        Self(BuildHasherDefault::<DefaultHasher>::new().hash_one((name, file, start)))
    }
}

/// A position in a function. Stacks share their sites, so each is mapped to its source only once.
#[derive(Debug)]
pub struct Site {
    pub function: FunctionId,
    /// Where the function begins.
    pub start: Place,
    pub generated: Frame,
    original: OnceLock<Option<Frame>>,
    pub awaits_map: AtomicBool,
}

impl Site {
    pub fn new(function: FunctionId, start: Place, generated: Frame) -> Arc<Self> {
        let original = if generated.is_nodes() { OnceLock::from(None) } else { OnceLock::new() };
        Arc::new(Self { function, start, generated, original, awaits_map: AtomicBool::new(false) })
    }

    /// For a frame from an interrupt alone or from a recording, which do not say where its function begins.
    pub fn of_frame(frame: Frame) -> Arc<Self> {
        Self::new(FunctionId::new(&frame.function, &frame.file, (0, 0)), (0, 0), frame)
    }

    /// The frame to show: that of the original source, once its map has been applied.
    pub fn frame(&self) -> &Frame {
        self.original.get().and_then(Option::as_ref).unwrap_or(&self.generated)
    }

    pub fn is_mapped(&self) -> bool {
        self.original.get().is_some()
    }

    pub fn set_original(&self, frame: Option<Frame>) {
        self.original.get_or_init(|| frame);
    }

    /// What its time is added up under. Anonymous functions of unknown start are told apart by the line.
    pub fn key(&self) -> FunctionId {
        match &self.generated {
            Frame { function, file, line, .. } if self.start == (0, 0) && &**function == ANONYMOUS => {
                FunctionId::new(function, file, (*line, 0))
            }
            _ => self.function,
        }
    }
}

/// Where the function to blame is: the innermost outside Node, or else the innermost.
pub fn culprit_at(sites: &[Arc<Site>]) -> usize {
    sites.iter().position(|site| !site.generated.is_nodes()).unwrap_or(0)
}

/// Where a sample's hotspot is: the innermost function of the application, or else of a dependency, or else of Node.
pub fn hotspot_at(sites: &[Arc<Site>]) -> usize {
    let own = sites.iter().position(|site| site.frame().owner() == Owner::Application);
    own.unwrap_or_else(|| culprit_at(sites))
}

pub fn calls(sites: &[Arc<Site>], function: FunctionId) -> bool {
    sites.iter().any(|site| site.function == function)
}

/// Sites, innermost first.
#[derive(Debug)]
pub struct Stack {
    id: u64,
    sites: Vec<Arc<Site>>,
}

impl Stack {
    pub fn new(sites: Vec<Arc<Site>>) -> Arc<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        Arc::new(Self { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), sites })
    }

    pub fn of_frames(frames: impl IntoIterator<Item = Frame>) -> Arc<Self> {
        Self::new(frames.into_iter().map(Site::of_frame).collect())
    }

    /// Changes when the frames to show do.
    pub fn id(&self) -> u64 {
        self.id * 2 + u64::from(self.is_mapped())
    }

    pub fn is_mapped(&self) -> bool {
        self.sites.iter().all(|site| site.is_mapped())
    }

    pub fn sites(&self) -> &[Arc<Site>] {
        &self.sites
    }

    pub fn frames(&self) -> impl Iterator<Item = &Frame> {
        self.sites.iter().map(|site| site.frame())
    }

    pub fn culprit(&self) -> Option<&Arc<Site>> {
        self.sites.get(culprit_at(&self.sites))
    }

    /// The nearest frame of the application's own code.
    pub fn caller(&self) -> Option<&Frame> {
        self.frames().find(|frame| frame.owner() == Owner::Application)
    }

    /// What a blocker's time is added up under. Which of a library's functions four fifths of a task's
    /// samples share varies from task to task, so inside a library it is the function that was called.
    pub fn operation(&self) -> Option<FunctionId> {
        let culprit = self.culprit()?;
        let Some(package) = culprit.frame().package() else { return Some(culprit.key()) };
        let outside_node = self.sites.iter().filter(|site| !site.generated.is_nodes());
        outside_node.take_while(|site| site.frame().package() == Some(package)).last().map(|entry| entry.key())
    }
}

impl Serialize for Stack {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.frames())
    }
}

impl<'de> Deserialize<'de> for Stack {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stack = Vec::deserialize(deserializer).map(Self::of_frames)?;
        Ok(Arc::into_inner(stack).expect("it was just made"))
    }
}
