use jiff::{SignedDuration, Timestamp};
use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::api::fleet::{Abilities, Gpu, Health};
use crate::model::{Arch, JobId, NodeName, Pair, Priority, Trust, TryEnd, Variant};
use crate::suite::Definition;

const PATIENCE: SignedDuration = SignedDuration::from_mins(10);
const ARCHS: &[&str] = &["gfx942", "gfx90a"];
const PRIORITIES: &[Priority] =
    &[Priority::Background, Priority::Nightly, Priority::Branch, Priority::PullRequest, Priority::MergeQueue];

fn minute(number: i64) -> Timestamp {
    Timestamp::from_second(1_000_000 + number * 60).unwrap()
}

fn job(id: i64, arch: &str, gpus: u8, priority: Priority, queued: i64) -> Waiting {
    let needs = Needs {
        project: "p".parse().unwrap(),
        repository: "https://example.org/p".to_owned(),
        suite: "s".parse().unwrap(),
        arch: arch.parse().unwrap(),
        gpus,
        emulator: None,
        labels: [].into(),
        trust: Trust::Trusted,
    };
    Waiting { id: JobId(id), needs, priority, queued_at: minute(queued), shun: None, reservation: None }
}

fn gpus(archs: &[&str]) -> Vec<Gpu> {
    let gpu =
        |arch: &&str| Gpu { id: String::new(), arch: arch.parse().unwrap(), product: None, health: Health::Healthy };
    archs.iter().map(gpu).collect()
}

fn offer<'a>(abilities: &'a Abilities, gpus: &'a [Gpu]) -> Offer<'a> {
    Offer { project: None, abilities, gpus, presence: Presence::Online }
}

/// Nodes of four GPUs, flooded with one-GPU jobs of these lengths. Gives the minute at which a wide job starts.
fn start_of_wide_job(node_count: usize, width: u8, lengths: &[i64], priority: Priority) -> Option<i64> {
    let (abilities, cards) = (Abilities::default(), gpus(&["gfx942"; 4]));
    let stagger = |node: usize| (0..4).map(|gpu| lengths[(node + gpu) % lengths.len()]).collect::<Vec<_>>();
    let mut busy_until: Vec<_> = (0..node_count).map(stagger).collect();
    let mut queue = vec![job(0, "gfx942", width, Priority::Branch, 0)];
    let mut lengths = lengths.iter().cycle();
    (1..300).find(|&now| {
        for (index, busy) in busy_until.iter_mut().enumerate() {
            let name: NodeName = format!("n{index}").parse().unwrap();
            loop {
                queue.truncate(1);
                queue.push(job(now, "gfx942", 1, priority, now));
                let mut ranked: Vec<_> = queue.iter().collect();
                ranked.sort_by_key(|job| job.rank());
                let free = vec![cards[0].arch.clone(); busy.iter().filter(|until| **until <= now).count()];
                let claimant =
                    Claimant { name: &name, offer: offer(&abilities, &cards), free: &free, gpu_jobs_only: false };
                let choice = choose(claimant, ranked, minute(now), PATIENCE);
                let taken = choice.take.map(|job| job.id);
                if !choice.reserve.is_empty() {
                    assert!(queue[0].reserved_by(minute(now)).is_none_or(|node| *node == name), "two nodes stood idle");
                    queue[0].reservation = Some(Reservation { node: name.clone(), until: minute(now + 2) });
                }
                match taken {
                    Some(JobId(0)) => return true,
                    Some(_) => *busy.iter_mut().min().unwrap() = now + lengths.next().unwrap(),
                    None => break,
                }
            }
        }
        false
    })
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_wide_job_starts_within_its_head_start_and_one_job_more(
        nodes in 1..4usize,
        width in 2..=4u8,
        lengths in prop::collection::vec(1..30i64, 1..9),
        (priority, lead) in select(&[(Priority::Branch, 10), (Priority::PullRequest, 60)][..]),
    ) {
        let start = start_of_wide_job(nodes, width, &lengths, priority);
        prop_assert!(start.is_some_and(|start| start <= lead + 30), "{start:?}");
    }

    #[test]
    fn a_node_gets_the_first_job_that_it_can_run_now(
        jobs in prop::collection::vec((select(ARCHS), 0..4u8, select(PRIORITIES), 0..9i64, any::<bool>()), 0..12),
        cards in prop::collection::vec(select(ARCHS), 0..5),
        busy in 0..3usize,
        untrusted: bool,
        gpu_jobs_only: bool,
    ) {
        let mut queue: Vec<_> = (0..).zip(jobs).map(|(id, (arch, gpus, priority, queued, trusted))| {
            let mut job = job(id, arch, gpus, priority, queued);
            job.needs.trust = if trusted { Trust::Trusted } else { Trust::Untrusted };
            job
        }).collect();
        queue.sort_by_key(Waiting::rank);
        let (abilities, cards) = (Abilities { untrusted, ..Abilities::default() }, gpus(&cards));
        let free: Vec<_> = cards.iter().skip(busy).map(|gpu| gpu.arch.clone()).collect();
        let name = &"n".parse().unwrap();
        let claimant = Claimant { name, offer: offer(&abilities, &cards), free: &free, gpu_jobs_only };

        let fits = |job: &&Waiting| {
            (untrusted || job.needs.trust == Trust::Trusted)
                && (job.needs.gpus > 0 || !gpu_jobs_only)
                && free.iter().filter(|arch| **arch == job.needs.arch).count() >= job.needs.gpus.into()
        };
        let best = queue.iter().filter(fits).min_by_key(|job| (std::cmp::Reverse(job.priority), job.queued_at, job.id));
        let choice = choose(claimant, &queue, minute(9), PATIENCE);
        prop_assert_eq!(choice.take.map(|job| job.id), best.map(|job| job.id));
        prop_assert!(choice.reserve.is_empty());
    }

    #[test]
    fn no_job_is_tried_for_ever(
        ends in prop::collection::vec((select(&[TryEnd::Lost, TryEnd::InfraError, TryEnd::Wedged][..]), 0..2usize), 9),
        most in 1..6u32,
    ) {
        let names = [["a".to_owned()], ["b".to_owned()]];
        let tries: Vec<_> = ends.iter().map(|&(end, suspect)| Try { end, suspects: &names[suspect] }).collect();
        let made = (1..=tries.len()).find(|&made| !deserves_another(&tries[..made], most)).unwrap();
        prop_assert!(made <= most as usize + 1);
        prop_assert!(tries[..made].iter().filter(|failed| failed.end == TryEnd::Wedged).count() <= 3);
    }

    #[test]
    fn a_night_comes_once_a_day(hour in 0..24i8, step in 1..300i64) {
        let plan = Plan { nightly_at: jiff::civil::time(hour, 30, 0, 0), ..Plan::default() };
        let (mut last, mut nights) = (minute(0), 0);
        for now in (0..).map(|tick| tick * step).take_while(|now| *now < 5 * 1440).chain([5 * 1440]).map(minute) {
            if plan.is_night_due(last, now) {
                (last, nights) = (now, nights + 1);
            }
        }
        prop_assert_eq!(nights, 5);
    }
}

#[test]
fn only_a_test_in_flight_at_two_wedges_is_blamed() {
    let [first, second] = [["a", "b", "b"], ["c", "c", "a"]].map(|names| names.map(str::to_owned));
    let wedges = [&first, &second].map(|suspects| Try { end: TryEnd::Wedged, suspects });
    assert!(blamed(&wedges[..1]).is_empty());
    assert_eq!(blamed(&wedges), ["a"].into());
    assert!(deserves_another(&wedges, 2));
}

#[test]
fn the_reason_is_that_of_the_node_that_comes_closest() {
    let (abilities, needs) = (Abilities::default(), job(1, "gfx942", 2, Priority::Branch, 0).needs);
    let (other, small, mut sick) = (gpus(&["gfx90a"; 2]), gpus(&["gfx942"]), gpus(&["gfx942"; 2]));
    sick[0].health = Health::Quarantined { evidence: String::new() };
    let offers = [&other, &small, &sick].map(|gpus| offer(&abilities, gpus));
    let obstacles = [0, 1, 2, 3].map(|count| closest(&needs, offers.into_iter().take(count)).unwrap_err());
    assert_eq!(obstacles, [Obstacle::Project, Obstacle::Arch, Obstacle::TooFewGpus, Obstacle::Quarantined]);
}

#[test]
fn a_variant_decides_parameters_gpus_and_emulator() {
    let text = "name = 's'\ngpus = 2\ntags = { os = 'el9' }\nparams.STD = { default = '17', values = ['20'] }\n\
                test = [{ framework = 'junit', run = ':' }]";
    let definition: Definition = text.parse().unwrap();
    let demand = |arch: &str, tag: &str| {
        let tags = [tag.parse::<Pair>().unwrap().into()].into();
        Demand::new(&definition, &Variant { arch: arch.parse().unwrap(), tags })
    };
    let newer = demand("gfx942", "std:20").unwrap();
    assert_eq!((newer.variant.to_string().as_str(), newer.gpus), ("gfx942 os:el9 std:20", 2));
    assert_eq!(newer.params, [("STD".to_owned(), "20".to_owned())].into());
    assert_eq!(Demand::new(&definition, &newer.variant).as_ref(), Ok(&newer));
    assert_eq!(demand("gfx942", "std:17").unwrap().variant.to_string(), "gfx942 os:el9");

    let emulated = demand("gfx950", "emulator:e").unwrap();
    assert_eq!((emulated.gpus, emulated.emulator.as_deref()), (0, Some("e")));
    assert!(!emulated.variant.fulfils(&demand("gfx950", "os:el9").unwrap().variant));

    assert_eq!(demand("cpu", "std:20"), Err(InvalidJob::Unsupported(Arch::cpu())));
    std::assert_matches!(demand("gfx942", "std:23"), Err(InvalidJob::TagValue { .. }));
    std::assert_matches!(demand("gfx942", "os:el8"), Err(InvalidJob::TagValue { .. }));
}

#[test]
fn a_job_leases_what_any_step_may_need_and_nothing_on_cpu() {
    let step = |gpus: u8| format!("[[test]]\nframework = 'junit'\nrun = ':'\ngpus = {gpus}\n");
    let leased = |text: String, arch: &str| {
        let definition: Definition = format!("name = 's'\n{text}").parse().unwrap();
        Demand::new(&definition, &Variant { arch: arch.parse().unwrap(), tags: [].into() })
            .ok()
            .map(|demand| demand.gpus)
    };
    assert_eq!(["cpu", "gfx942"].map(|arch| leased(step(0) + &step(2), arch)), [Some(0), Some(2)]);
    assert_eq!(["cpu", "gfx942"].map(|arch| leased(step(1) + &step(2), arch)), [None, Some(2)]);
    assert_eq!(leased(format!("gpu_optional = true\n{}", step(1)), "cpu"), Some(0));
}
