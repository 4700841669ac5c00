//! What is kept of a stall's or a blocker's stack, and of a name, where there is no room for all of it.

use std::borrow::Cow;
use std::sync::Arc;

use crate::stack::{ANONYMOUS, Site, Stack, culprit_at, hotspot_at};

const LONGEST_NAME: usize = 512;

/// A name can be a whole `data:` URL.
pub fn name(text: &str) -> Cow<'_, str> {
    if text.len() <= LONGEST_NAME {
        return text.into();
    }
    let boundary = |from| (from..).find(|&at| text.is_char_boundary(at)).unwrap_or(from);
    format!("{}…{}", &text[..boundary(LONGEST_NAME / 2)], &text[boundary(text.len() - LONGEST_NAME / 2)..]).into()
}

fn keeping(sites: &[Arc<Site>], is_wanted: impl Fn(usize) -> bool) -> Vec<Arc<Site>> {
    let always = [culprit_at(sites), hotspot_at(sites), sites.len().saturating_sub(1)];
    (0..sites.len()).filter(|at| is_wanted(*at) || always.contains(at)).map(|at| Arc::clone(&sites[at])).collect()
}

/// The `depth` innermost frames, the culprit, the caller and the outermost.
pub fn to_depth(stack: &Stack, depth: usize) -> Vec<Arc<Site>> {
    keeping(stack.sites(), |at| at < depth)
}

/// The least that is still the same operation: with the library's function that was called, and what called it.
pub fn to_operation(stack: &Stack) -> Vec<Arc<Site>> {
    let sites = stack.sites();
    let package = stack.culprit().and_then(|culprit| culprit.frame().package());
    let outside_node = || (0..sites.len()).filter(|&at| package.is_some() && !sites[at].generated.is_nodes());
    let is_inside = |&at: &usize| sites[at].frame().package() == package;
    let (entry, beyond) = (outside_node().take_while(is_inside).last(), outside_node().find(|at| !is_inside(at)));
    // What a call into Node was busy in.
    let named = sites.iter().position(|site| &*site.generated.function != ANONYMOUS);
    keeping(sites, |at| {
        [Some(0), named.filter(|&at| sites[at].generated.is_nodes()), entry, beyond].contains(&Some(at))
    })
}
