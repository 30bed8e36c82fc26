use super::{Conclusion, Observation, Search};

/// Plays a search out against each commit's rate of failure, which is `None` where it does not build.
/// Returns the commits that each round probed.
fn play(
    mut search: Search,
    width: usize,
    seed: u64,
    rate: impl Fn(usize) -> Option<f64>,
) -> (Conclusion, Vec<Vec<usize>>) {
    let (mut random, mut rounds) = (fastrand::Rng::with_seed(seed), Vec::new());
    loop {
        if let Some(conclusion) = search.conclusion() {
            return (conclusion, rounds);
        }
        let probes = search.next(&[], width);
        assert!((1..=width).contains(&probes.len()), "{search:?}");
        rounds.push(probes.iter().map(|probe| probe.at).collect());
        for probe in probes {
            let attempts = u32::from(probe.repeat);
            let ran = |rate| Observation::Ran {
                attempts,
                failed: (0..attempts).map(|_| u32::from(random.f64() < rate)).sum(),
            };
            search.observe(probe.at, rate(probe.at).map_or(Observation::Untestable, ran));
        }
    }
}

fn broken_from(culprit: usize, rate: f64) -> impl Fn(usize) -> Option<f64> {
    move |at| Some(if at >= culprit { rate } else { 0.0 })
}

#[test]
fn any_of_64_commits_is_found_in_8_probes_that_begin_with_the_ends() {
    for culprit in 1..=64 {
        let (conclusion, rounds) = play(Search::new(64), 1, 0, broken_from(culprit, 1.0));
        assert_eq!(conclusion, Conclusion::Broke(culprit..=culprit));
        assert!(rounds.len() <= 8 && rounds[..2] == [[64], [0]], "{culprit}: {rounds:?}");
    }
}

#[test]
fn three_nodes_halve_the_rounds() {
    for culprit in 1..=64 {
        let (conclusion, rounds) = play(Search::new(64), 3, 0, broken_from(culprit, 1.0));
        assert_eq!((conclusion, rounds.len()), (Conclusion::Broke(culprit..=culprit), 2 + 3), "{rounds:?}");
    }
}

#[test]
fn commits_that_do_not_build_widen_the_answer_only_if_they_hide_the_culprit() {
    for culprit in 1..=64 {
        let rate = |at| broken_from(culprit, 1.0)(at).filter(|_| !(28..36).contains(&at));
        let expected = if (28..=36).contains(&culprit) { 28..=36 } else { culprit..=culprit };
        assert_eq!(play(Search::new(64), 1, 0, rate).0, Conclusion::Broke(expected));
    }
}

#[test]
fn earlier_results_spare_probes_but_do_not_confirm_an_end() {
    let mut search = Search::new(64);
    for at in [0, 16, 20, 24, 64] {
        search.reuse(at, Observation::Ran { attempts: 1, failed: u32::from(at >= 22) });
    }
    let (conclusion, rounds) = play(search, 1, 0, broken_from(22, 1.0));
    assert_eq!(conclusion, Conclusion::Broke(22..=22));
    assert!(rounds.len() <= 5 && rounds[..2] == [[64], [0]], "{rounds:?}");
}

#[test]
fn no_commit_is_blamed_if_the_ends_do_not_differ() {
    let conclude = |rate: Option<f64>| play(Search::new(64), 1, 1, |_| rate).0;
    assert_eq!(conclude(Some(1.0)), Conclusion::GoodEndFails { always: true });
    assert_eq!(conclude(Some(0.3)), Conclusion::GoodEndFails { always: false });
    assert_eq!(conclude(Some(0.0)), Conclusion::BadEndPasses);
    assert_eq!(conclude(None), Conclusion::EndUntestable);
}

#[test]
fn a_breakage_that_shows_only_sometimes_is_found() {
    let is_found = |&culprit: &usize| {
        play(Search::new(64), 1, culprit as u64, broken_from(culprit, 0.3)).0 == Conclusion::Broke(culprit..=culprit)
    };
    assert!((1..=64).filter(is_found).count() >= 63);
}

#[test]
fn every_search_ends_whatever_the_commits_do() {
    for seed in 0..100 {
        let mut random = fastrand::Rng::with_seed(seed);
        let kinds = [None, Some(0.0), Some(0.1), Some(0.5), Some(1.0)];
        let rates: Vec<_> = (0..random.usize(2..20)).map(|_| kinds[random.usize(..kinds.len())]).collect();
        let (_, rounds) = play(Search::new(rates.len() - 1), random.usize(1..4), seed, |at| rates[at]);
        assert!(rounds.len() <= super::search::MOST_PROBES as usize, "{rates:?}");
    }
}
