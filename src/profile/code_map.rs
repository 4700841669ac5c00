//! Which code lies at which address, kept up to date from V8's code events.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;
use std::sync::{Arc, Weak};

use crate::exchange::code::{Compiled, Position};
use crate::model::stack::{ANONYMOUS, FunctionId, Place, WASM};

/// A large service's 20,000 functions take about a third of this.
const MOST_BYTES: usize = 24 << 20;
const BYTES_PER_ENTRY: usize = 200;
/// How many entries of a table, to each side of a position, are asked whose it is.
const NEIGHBOURS: usize = 16;

#[derive(Debug)]
pub struct Function {
    pub id: FunctionId,
    pub name: Arc<str>,
    pub file: Arc<str>,
    pub start: Place,
    /// Those of its bytecode. V8 gives none for a function that was compiled before we came.
    pub positions: Box<[Position]>,
}

fn or_anonymous(name: &str) -> &str {
    if name.is_empty() { ANONYMOUS } else { name }
}

impl Function {
    fn new(name: &str, file: Arc<str>, start: Place, positions: Box<[Position]>) -> Arc<Self> {
        let name: Arc<str> = or_anonymous(name).into();
        Arc::new(Self { id: FunctionId::new(&name, &file, start), name, file, start, positions })
    }

    fn is_named(&self, name: &str) -> bool {
        *self.name == *or_anonymous(name)
    }

    pub fn has_place(&self, place: Place) -> bool {
        place == self.start || self.positions.iter().any(|position| (position.line, position.column) == place)
    }

    /// On Node 18 the entry is in no table, and the start has a column only if a position shares its line.
    pub fn may_be_entered_at(&self, (line, column): Place) -> bool {
        line == self.start.0 && (self.start.1 == 0 || column < self.start.1)
    }

    pub fn place_in_script(&self, in_script: u32) -> Option<Place> {
        self.positions.iter().find(|each| each.in_script == in_script).map(|each| (each.line, each.column))
    }

    /// Its first and last offsets in its script.
    fn span(&self) -> RangeInclusive<u32> {
        let own = || self.positions.iter().map(|each| each.in_script);
        own().min().unwrap_or(1)..=own().max().unwrap_or(0)
    }

    /// Of the offsets that lie inside this function, how many more are its positions than are not.
    fn support(&self, offsets: &[u32]) -> i32 {
        let inside = self.span();
        let vote = |&offset: &u32| if self.place_in_script(offset).is_some() { 1 } else { -1 };
        offsets.iter().filter(|offset| inside.contains(offset)).map(vote).sum()
    }
}

#[derive(Debug)]
pub enum Kind {
    Bytecode(Arc<Function>),
    /// Baseline code, or WebAssembly: one function, and no positions.
    Plain(Arc<Function>),
    /// May hold other functions, inlined. Only the top tier has positions.
    Optimized(Arc<Function>, Box<[Position]>),
    RegExp,
    Builtin,
}

#[derive(Debug)]
pub struct Code {
    /// Never reused, unlike an address.
    pub serial: u64,
    pub kind: Kind,
}

impl Code {
    pub fn function(&self) -> Option<&Arc<Function>> {
        match &self.kind {
            Kind::Bytecode(function) | Kind::Plain(function) | Kind::Optimized(function, _) => Some(function),
            Kind::RegExp | Kind::Builtin => None,
        }
    }

    pub fn is_optimized(&self) -> bool {
        matches!(self.kind, Kind::Optimized(..))
    }

    fn bytes(&self) -> usize {
        BYTES_PER_ENTRY
            + match &self.kind {
                Kind::Bytecode(function) => size_of_val(&*function.positions),
                Kind::Optimized(_, positions) => size_of_val(&**positions),
                _ => 0,
            }
    }
}

struct Entry {
    length: usize,
    code: Arc<Code>,
    was_sampled: bool,
}

/// From `JS:*name file:line:column`: the mark of the tier, the name and the start. Node 18 gives no column.
fn parse_title<'a>(title: &'a str, file: &str) -> (&'a str, &'a str, Place) {
    let rest = title.split_once(':').map_or(title, |(_, rest)| rest);
    let unmarked = rest.strip_prefix('o').filter(|rest| rest.starts_with(['+', '*'])).unwrap_or(rest);
    let unmarked = unmarked.trim_start_matches(['~', '^', '+', '*', '\'']);
    // A title that V8 cut short lacks the whole of its file.
    let whole = unmarked.rsplit_once(&format!(" {}", if file == ANONYMOUS { "" } else { file }));
    let (name, place) = whole.or_else(|| unmarked.split_once(' ')).unwrap_or((unmarked, ""));
    let mut numbers = place.rsplit(':').map_while(|number| number.parse().ok());
    let start = match (numbers.next(), numbers.next()) {
        (Some(column), Some(line)) => (line, column),
        (line, _) => (line.unwrap_or(1), 0),
    };
    (&rest[..rest.len() - unmarked.len()], name, start)
}

/// From `JS:name-index-tier`, so that a function is the same in every tier.
fn wasm_name(title: &str) -> &str {
    let rest = title.split_once(':').map_or(title, |(_, rest)| rest);
    rest.rsplitn(3, '-').nth(2).unwrap_or(rest)
}

#[derive(Default)]
pub struct CodeMap {
    entries: BTreeMap<usize, Entry>,
    functions: HashMap<Arc<str>, BTreeMap<Place, Weak<Function>>>,
    /// Functions that have had machine code, and so may have been inlined. Their spans spare a search most of them.
    hot: HashMap<FunctionId, (RangeInclusive<u32>, Weak<Function>)>,
    bytes: usize,
    next_serial: u64,
}

impl CodeMap {
    pub fn add(&mut self, start: usize, length: usize, compiled: Compiled) {
        if self.knows_better(start, length, &compiled) {
            return;
        }
        let kind = match compiled {
            // V8 announces the wrapper of an export that predates the sampler as JavaScript.
            Compiled::JavaScript { file, .. } if file.starts_with(WASM) => Kind::Builtin,
            Compiled::JavaScript { title, file, is_bytecode, positions } => {
                self.javascript(&title, file, is_bytecode, positions)
            }
            Compiled::WebAssembly { name } => {
                Kind::Plain(Function::new(wasm_name(&name), WASM.into(), (0, 0), Box::default()))
            }
            Compiled::RegExp => Kind::RegExp,
            Compiled::Builtin => Kind::Builtin,
        };
        self.next_serial += 1;
        self.place(
            start,
            Entry { length, code: Arc::new(Code { serial: self.next_serial, kind }), was_sampled: false },
        );
        if self.bytes > MOST_BYTES {
            self.evict();
        }
        if self.next_serial.is_multiple_of(1 << 14) {
            self.forget_dead_functions();
        }
    }

    pub fn relocate(&mut self, from: usize, to: usize) {
        if let Some(entry) = self.remove(from) {
            self.place(to, entry);
        }
    }

    /// The code that holds the address, and the offset into it.
    pub fn find(&mut self, address: usize) -> Option<(Arc<Code>, u32)> {
        let (start, entry) = self.entries.range_mut(..=address).next_back()?;
        (address - start < entry.length).then(|| {
            entry.was_sampled = true;
            (Arc::clone(&entry.code), (address - start) as u32)
        })
    }

    /// The function that a frame from an interrupt is in.
    pub fn function_at(&self, name: &str, file: &str, place: Place) -> Option<Arc<Function>> {
        // Node 18's starts are first positions, which can lie just after the place.
        let before = || self.functions.get(file).into_iter().flat_map(|all| all.range(..=(place.0, u32::MAX)).rev());
        let known = || before().filter_map(|(_, function)| function.upgrade());
        let by_name = |function: &Arc<Function>| *function.name == *name && function.start <= place;
        known().find(|function| function.has_place(place)).or_else(|| known().find(by_name))
    }

    /// The last position of the function that begins there.
    pub fn end_of(&self, file: &str, start: Place) -> Option<Place> {
        let function = self.functions.get(file)?.get(&start)?.upgrade()?;
        function.positions.iter().map(|position| (position.line, position.column)).max()
    }

    /// The function, inlined into `outer`, that has the position at `index` of its table. V8 does not say in which
    /// script that is, and in a large program several have a position there, so the nearby entries decide.
    pub fn inlined_at(&self, outer: &Function, table: &[Position], index: usize) -> Option<(Arc<Function>, Place)> {
        let in_script = table[index].in_script;
        let window = &table[index.saturating_sub(NEIGHBOURS)..table.len().min(index + NEIGHBOURS + 1)];
        let mut nearby: Vec<_> = window.iter().map(|position| position.in_script).collect();
        nearby.sort_unstable();
        nearby.dedup();
        nearby.retain(|&other| other != in_script && outer.place_in_script(other).is_none());

        let mut found: Vec<_> = (self.hot.values().filter(|(span, _)| span.contains(&in_script)))
            .filter_map(|(_, function)| function.upgrade())
            .filter_map(|function| Some((function.place_in_script(in_script)?, function.support(&nearby), function)))
            .collect();
        let best = found.iter().map(|&(_, support, _)| support).max()?;
        if best > 0 {
            found.retain(|&(_, support, _)| support == best);
        }
        if found.len() > 1 {
            found.retain(|(_, _, function)| function.file == outer.file);
        }
        let (place, support, function) = found.pop().filter(|_| found.is_empty())?;
        // The true one may be unknown, as are Node's own functions from its snapshot.
        (support >= 0 || function.file == outer.file).then_some((function, place))
    }

    /// When a profiler of V8's starts, all code is announced again, without its positions.
    fn knows_better(&self, start: usize, length: usize, compiled: &Compiled) -> bool {
        let Compiled::JavaScript { title, file, is_bytecode, positions } = compiled else { return false };
        let Some(entry) = self.entries.get(&start).filter(|entry| entry.length == length && positions.is_empty())
        else {
            return false;
        };
        let (mark, name, (line, _)) = parse_title(title, file);
        let function = match &entry.code.kind {
            Kind::Bytecode(function) if *is_bytecode && !function.positions.is_empty() => function,
            Kind::Optimized(function, table) if mark.contains('*') && !table.is_empty() => function,
            _ => return false,
        };
        function.is_named(name) && function.file == *file && function.start.0 == line
    }

    fn javascript(&mut self, title: &str, file: Arc<str>, is_bytecode: bool, positions: Box<[Position]>) -> Kind {
        let (mark, name, mut start) = parse_title(title, &file);
        let functions = self.functions.entry(Arc::clone(&file)).or_default();
        if is_bytecode {
            if let Some(first) = positions.first().filter(|first| start.1 == 0 && first.line == start.0) {
                start.1 = first.column;
            }
            let function = Function::new(name, file, start, positions);
            functions.insert(start, Arc::downgrade(&function));
            return Kind::Bytecode(function);
        }
        let candidates = functions.range(start..=if start.1 == 0 { (start.0, u32::MAX) } else { start });
        let mut namesakes: Vec<_> = candidates
            .filter_map(|(_, function)| function.upgrade())
            .filter(|function| function.is_named(name))
            .collect();
        if namesakes.len() > 1 {
            // Minified code on Node 18. Optimized code begins with the position just before its function's first.
            let begins_at = positions.first().map_or(u32::MAX, |first| first.in_script);
            let follows = |function: &&Arc<Function>| function.positions.iter().any(|each| each.in_script >= begins_at);
            namesakes = namesakes.iter().find(follows).cloned().into_iter().collect();
        }
        let function = namesakes.pop().unwrap_or_else(|| Function::new(name, file, start, Box::default()));
        self.hot.insert(function.id, (function.span(), Arc::downgrade(&function)));
        if mark.contains(['+', '*']) { Kind::Optimized(function, positions) } else { Kind::Plain(function) }
    }

    fn place(&mut self, start: usize, entry: Entry) {
        while let Some((&other, overlapping)) = self.entries.range(..start + entry.length.max(1)).next_back()
            && other + overlapping.length.max(1) > start
        {
            self.remove(other);
        }
        self.bytes += entry.code.bytes();
        self.entries.insert(start, entry);
    }

    fn remove(&mut self, start: usize) -> Option<Entry> {
        self.entries.remove(&start).inspect(|entry| self.bytes -= entry.code.bytes())
    }

    /// Only a program that generates code without end gets here. Its own code is the oldest and the
    /// code in use the newest, so what goes first is unsampled code with no file, and then the middle.
    fn evict(&mut self) {
        let recent = self.next_serial.saturating_sub(self.entries.len() as u64 / 8);
        let mut order: Vec<_> = (self.entries.iter())
            .map(|(&start, Entry { code, was_sampled, .. })| {
                let is_generated = code.function().map_or(matches!(code.kind, Kind::RegExp), |f| &*f.file == ANONYMOUS);
                ((code.serial > recent, !is_generated, *was_sampled, std::cmp::Reverse(code.serial)), start)
            })
            .collect();
        order.sort_unstable();
        for (_, start) in order {
            if self.bytes > MOST_BYTES * 3 / 4 {
                self.remove(start);
            }
        }
    }

    fn forget_dead_functions(&mut self) {
        self.hot.retain(|_, (_, function)| function.strong_count() > 0);
        self.functions.retain(|_, in_file| {
            in_file.retain(|_, function| function.strong_count() > 0);
            !in_file.is_empty()
        });
    }
}
