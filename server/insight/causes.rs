//! Current failures by cause, across tests, archs and whichever projects the reader may see.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use gfxboard::api::{Affected, Cause, Nature, Sighting, Tests};
use gfxboard::judge::{self, Shift, Signature};
use gfxboard::model::RunId;
use roaring::RoaringBitmap;

use super::{Latest, Query, failures};
use crate::app::App;
use crate::error::Result;
use crate::history::Slice;
use crate::store::projects::{Project, ProjectId};
use crate::store::{Connection, Store, runs, sightings};
use crate::verdict::onset::Break;

/// A signature that says nothing of a cause joins failures only within one project.
type Key = (Nature, Option<usize>);

/// Some failures at one site.
struct Share<'a> {
    project: &'a Project,
    site: &'a Latest,
    tests: RoaringBitmap,
    /// What failed outside any test.
    fault: Option<&'a str>,
    /// The run in which the upgrade broke them.
    began: Option<RunId>,
}

/// Upgrades first, and then whatever reaches the most variants and tests.
pub async fn list(app: &App, projects: &[Project], query: &Query) -> Result<Slice<Cause, usize>> {
    let db = &mut app.store.read().await?;
    let mut latest = Vec::new();
    for project in projects {
        latest.push(super::latest(&app.store, db, project, query).await?);
    }
    let mut causes = BTreeMap::<Key, Vec<Share<'_>>>::new();
    for (index, (project, sites)) in projects.iter().zip(&latest).enumerate() {
        for site in sites.iter().filter(|site| query.wants(site)) {
            for (nature, share) in shares(app, db, project, site).await? {
                // Made-up failures must not pass for sightings of real ones.
                let is_local =
                    project.settings.simulated || matches!(&nature, Nature::Signature(signature) if !signature.telling);
                causes.entry((nature, is_local.then_some(index))).or_default().push(share);
            }
        }
    }
    let mut causes = Vec::from_iter(causes);
    causes.sort_by_cached_key(|((nature, _), shares)| {
        (
            matches!(nature, Nature::Signature(_)),
            Reverse((shares.len(), shares.iter().map(|share| share.tests.len()).sum::<u64>())),
        )
    });

    let shown = query.slice(causes);
    let mut items = Vec::new();
    for ((nature, local), shares) in shown.items {
        let among: Vec<_> = match local {
            Some(index) => vec![&projects[index]],
            None => projects.iter().filter(|project| !project.settings.simulated).collect(),
        };
        let first_seen = first_seen(db, &nature, &shares, &among).await?;
        items.push(Cause { nature, first_seen, affected: shares.iter().map(Share::affected).collect() });
    }
    Ok(Slice { items, next: shown.next })
}

async fn shares<'a>(
    app: &App,
    db: &mut Connection,
    project: &'a Project,
    site: &'a Latest,
) -> Result<Vec<(Nature, Share<'a>)>> {
    let share = |tests, fault, began| Share { project, site, tests, fault, began };
    let signatures = app.signatures.of(&app.store, db, &site.run).await?;
    let of_tests =
        signatures.groups.iter().map(|(signature, tests)| (signature.clone(), share(tests.clone(), None, None)));
    let of_faults = Signature::outside_tests(&site.run.summary.facts)
        .map(|(name, signature)| (signature, share([].into(), Some(name), None)));
    let mut shares: Vec<_> =
        of_tests.chain(of_faults).map(|(signature, share)| (Nature::Signature(signature), share)).collect();

    let upgrades = site.derive(&app.store, "upgrades", upgrades(&app.store, db, project, site)).await?;
    shares.extend(
        upgrades
            .iter()
            .map(|(shift, began)| (Nature::Upgrade(shift.clone()), share(began.tests.clone(), None, Some(began.run)))),
    );
    Ok(shares)
}

/// The site's failures that began as its node's software changed.
async fn upgrades(store: &Store, db: &mut Connection, project: &Project, site: &Latest) -> Result<Vec<(Shift, Break)>> {
    let breaks = failures::breaks(store, db, project, site, site.outcomes.sets.failing()).await?;
    let ends: Vec<_> = breaks.iter().flat_map(Break::ends).collect();
    let runs = runs::many(db, &ends).await?;
    let with_shift = |began: Break| {
        let [good, bad] = [runs.get(&began.previous?)?, runs.get(&began.run)?].map(|run| &run.context.environment);
        Some((judge::upgrade(good, bad)?, began))
    };
    Ok(breaks.into_iter().filter(|began| !began.tests.is_empty()).filter_map(with_shift).collect())
}

async fn first_seen(
    db: &mut Connection,
    nature: &Nature,
    shares: &[Share<'_>],
    among: &[&Project],
) -> Result<Option<Sighting>> {
    let name = |id: ProjectId| among.iter().find(|project| project.id == id).map(|project| project.name.clone());
    let candidates = match nature {
        Nature::Upgrade(_) => shares.iter().filter_map(|share| share.began).collect(),
        Nature::Signature(signature) if signature.telling => sightings::of(db, &signature.key()).await?,
        Nature::Signature(_) => Vec::new(),
    };
    let sighting = |run: runs::Run| Some(Sighting { project: name(run.filing.project)?, run: run.reference() });
    Ok(runs::many(db, &candidates)
        .await?
        .into_values()
        .filter_map(sighting)
        .min_by_key(|sighting| (sighting.run.ran_at, sighting.run.id)))
}

impl Share<'_> {
    fn affected(&self) -> Affected {
        Affected {
            project: self.project.name.clone(),
            simulated: self.project.settings.simulated,
            site: self.site.site(),
            tests: match self.fault {
                Some(name) => Tests { count: 1, names: vec![name.to_owned()] },
                None => super::sample(&self.tests, self.site.names()),
            },
        }
    }
}
