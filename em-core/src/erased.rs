//! Threads and sorting for the code that is compiled again for each family. Rayon's iterators and the
//! standard sort are large, so here they see only places in a list, and are compiled once.

use std::cmp::Ordering;
use std::sync::Mutex;

use rayon::prelude::*;

/// What `work` makes of each of `items`, in order. Each is a task of its own.
pub(crate) fn in_parallel<T: Send, U: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> U + Sync,
) -> Vec<U> {
    let slots: Vec<_> = items.into_iter().map(|item| Mutex::new((Some(item), None))).collect();
    for_each_place(slots.len(), &|place| {
        let (item, result) = &mut *slots[place].lock().expect("each slot is locked once");
        *result = item.take().map(&work);
    });
    slots.into_iter().filter_map(|slot| slot.into_inner().ok()?.1).collect()
}

fn for_each_place(len: usize, task: &(dyn Fn(usize) + Sync)) {
    (0..len).into_par_iter().with_max_len(1).for_each(task);
}

/// `items` in a stable sort.
pub(crate) fn sorted<T>(items: impl IntoIterator<Item = T>, order: impl Fn(&T, &T) -> Ordering) -> Vec<T> {
    let items: Vec<T> = items.into_iter().collect();
    let places = sorted_places(items.len(), &|a, b| order(&items[a], &items[b]));
    let mut items: Vec<Option<T>> = items.into_iter().map(Some).collect();
    places.into_iter().filter_map(|place| items[place].take()).collect()
}

fn sorted_places(len: usize, order: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut places: Vec<usize> = (0..len).collect();
    places.sort_by(|&a, &b| order(a, b));
    places
}

/// The `most` items whose `score` is highest, in order.
pub(crate) fn best<T>(items: impl IntoIterator<Item = T>, most: usize, score: impl Fn(&T) -> f64) -> Vec<T> {
    let mut items = sorted(items, |a, b| score(b).total_cmp(&score(a)));
    items.truncate(most);
    items
}
