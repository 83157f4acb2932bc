//! Runs the real sources under every interleaving, and every reordering that their memory orders allow.
//!
//! What the threads share is a loom cell, which fails the test on an access that is not ordered.

#![cfg(test)]

#[path = "../../cpu/src/parallel/board.rs"]
mod board;
#[path = "../../../src/table.rs"]
#[allow(dead_code)]
mod table;

use loom::cell::Cell;
use loom::sync::Arc;
use loom::thread;

use crate::board::Board;
use crate::table::Table;

struct Shared(Cell<u32>);

// SAFETY: loom checks that the accesses are ordered.
unsafe impl Sync for Shared {}

fn bump(cell: &mut Cell<u32>) {
    cell.set(cell.get() + 1);
}

#[test]
fn a_use_either_precedes_a_release_or_finds_nothing() {
    loom::model(|| {
        let table = Arc::new(Table::new());
        let key = table.fill(table.vacancy().unwrap(), 1, Cell::new(0));
        let theirs = table.clone();
        let user = thread::spawn(move || theirs.with(key, bump).is_some());
        let (cell, vacancy) = table.take(key).unwrap();
        let uses = cell.get();
        let next = table.fill(vacancy.unwrap(), 1, Cell::new(100));
        assert_eq!(uses, u32::from(user.join().unwrap()));
        assert_eq!(table.with(next, |cell| cell.get()), Some(100), "the stale key reached the slot's next value");
    });
}

#[test]
fn of_two_releases_exactly_one_succeeds() {
    loom::model(|| {
        let table = Arc::new(Table::new());
        let key = table.fill(table.vacancy().unwrap(), 1, Cell::new(0));
        let theirs = table.clone();
        let other = thread::spawn(move || theirs.take(key).is_some());
        assert_ne!(table.take(key).is_some(), other.join().unwrap());
        assert_eq!(table.count(), 0);
    });
}

#[test]
fn every_task_runs_once_and_is_seen_by_the_caller() {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(4);
    model.check(|| {
        let board = Arc::new(Board::default());
        let theirs = board.clone();
        let helper = thread::spawn(move || (0..2).for_each(|_| theirs.visit()));
        for _job in 0..2 {
            let runs = [Shared(Cell::new(0)), Shared(Cell::new(0))];
            let wait = |done: &dyn Fn() -> bool| {
                while !done() {
                    thread::yield_now();
                }
            };
            board.run(2, &|task| runs[task].0.set(runs[task].0.get() + 1), || {}, wait);
            assert!(runs.iter().all(|count| count.0.get() == 1));
        }
        helper.join().unwrap();
    });
}
