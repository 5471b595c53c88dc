//! Chooses the atoms that exclude every failing example, and keep the most of the others.

use super::atoms::Atom;
use super::examples::Examples;
use rustc_hash::FxHashSet;

const MAX_CLAUSES: usize = 4;
/// How many partial guards are extended in one search.
const MAX_VISITS: usize = 60;
/// What is left of a guard's worth for each further clause, so that a tie goes to the shorter.
const BREVITY: f32 = 0.99;
/// What a point is worth at which the pattern is poison or undefined, beside a useful one.
const IDLE: f32 = 0.02;
/// An alternative must add this share to what a guard keeps, or it is taken for an accident.
const LEAST_GAIN: f32 = 0.04;

/// All must hold, and of each clause one literal.
pub(super) type Clauses = Vec<Vec<usize>>;

/// For each case, a set of its points.
type Points = Vec<u32>;

/// An atom or its negation.
struct Literal {
    text: String,
    is_constant: bool,
    is_forbidden: bool,
    holds: Points,
}

#[derive(Clone, Copy, Default)]
struct Score {
    useful: f32,
    idle: f32,
    bad: u32,
}

impl Score {
    fn worth(self) -> f32 {
        self.useful + IDLE * self.idle
    }

    fn add(&mut self, other: Score) {
        self.useful += other.useful;
        self.idle += other.idle;
        self.bad += other.bad;
    }
}

#[derive(Default)]
pub(super) struct Learner {
    /// Each with the place of its literal, which its negation's follows.
    atoms: Vec<(Atom, usize)>,
    literals: Vec<Literal>,
    /// Of the literals that no example tells apart, the first.
    distinct: Vec<usize>,
}

impl Learner {
    pub fn new(atoms: Vec<Atom>) -> Learner {
        let mut this = Learner::default();
        this.add(atoms);
        this
    }

    pub fn add(&mut self, atoms: Vec<Atom>) {
        for atom in atoms {
            let (place, is_constant) = (self.literals.len(), atom.is_constant());
            for text in [&atom.text].into_iter().chain(&atom.opposite).cloned() {
                self.literals.push(Literal {
                    text,
                    is_constant,
                    is_forbidden: false,
                    holds: Vec::new(),
                });
            }
            self.atoms.push((atom, place));
        }
    }

    /// Keeps the literal that was chosen last out of later guards.
    pub fn forbid(&mut self, clauses: &Clauses) {
        let longest = clauses.iter().max_by_key(|clause| clause.len());
        longest.and_then(|it| it.last()).inspect(|&&it| self.literals[it].is_forbidden = true);
    }

    /// Evaluates the atoms on the cases that they have not met.
    pub fn observe(&mut self, examples: &Examples<'_>) {
        for &(ref atom, place) in &self.atoms {
            for case in &examples.cases[self.literals[place].holds.len()..] {
                let holds = atom.holds(case);
                self.literals[place].holds.push(holds.unwrap_or(0));
                if atom.opposite.is_some() {
                    self.literals[place + 1].holds.push(holds.map_or(0, |it| !it));
                }
            }
        }
        let mut seen = FxHashSet::default();
        let is_new =
            |&it: &usize| seen.insert(&self.literals[it].holds) && !self.literals[it].is_forbidden;
        self.distinct = (0..self.literals.len()).filter(is_new).collect();
    }

    pub fn texts(&self, clauses: &Clauses) -> Vec<String> {
        let text = |clause: &Vec<usize>| {
            let joined =
                Vec::from_iter(clause.iter().map(|&it| &*self.literals[it].text)).join(" || ");
            if clause.len() > 1 { format!("({joined})") } else { joined }
        };
        clauses.iter().map(text).collect()
    }

    /// The best conjunction of literals that is found. It is empty if no example fails.
    pub fn best(&self, examples: &Examples<'_>) -> Option<Clauses> {
        let mut search = Search { learner: self, examples, visits: 0, best: None };
        search.extend(&mut Vec::new(), &vec![u32::MAX; examples.cases.len()]);
        Some(self.pruned(examples, search.best?.1.into_iter().map(|it| vec![it]).collect()))
    }

    /// The guard without the clauses that exclude no failure of their own.
    fn pruned(&self, examples: &Examples<'_>, mut clauses: Clauses) -> Clauses {
        for index in (0..clauses.len()).rev() {
            let others = self.points(examples, clauses.iter().filter(|&it| *it != clauses[index]));
            if total(&scores(examples, &others)).bad == 0 {
                clauses.remove(index);
            }
        }
        clauses
    }

    /// The guard with one more alternative in a clause, if that keeps much more.
    pub fn loosen(&self, examples: &Examples<'_>, clauses: &Clauses) -> Option<Clauses> {
        let now = self.points(examples, clauses.iter());
        let mut best = (LEAST_GAIN * total(&scores(examples, &now)).useful, None);
        for (index, clause) in clauses.iter().enumerate() {
            if !clause.iter().all(|&it| self.literals[it].is_constant) {
                continue;
            }
            let others = self.points(examples, clauses.iter().filter(|&it| it != clause));
            let excluded = Vec::from_iter(others.iter().zip(&now).map(|(all, kept)| all & !kept));
            for (literal, gain) in self.each_score(examples, &excluded) {
                if self.literals[literal].is_constant && gain.bad == 0 && gain.useful > best.0 {
                    best = (gain.useful, Some((index, literal)));
                }
            }
        }
        let ((index, literal), mut clauses) = (best.1?, clauses.clone());
        clauses[index].push(literal);
        Some(self.pruned(examples, clauses))
    }

    fn points<'c>(
        &self,
        examples: &Examples<'_>,
        clauses: impl Iterator<Item = &'c Vec<usize>> + Clone,
    ) -> Points {
        let any = |clause: &Vec<usize>, case: usize| {
            clause.iter().fold(0, |any, &it| any | self.literals[it].holds[case])
        };
        let all = |case| clauses.clone().fold(u32::MAX, |all, clause| all & any(clause, case));
        (0..examples.cases.len()).map(all).collect()
    }

    /// What each literal keeps of the `alive` points.
    fn each_score(&self, examples: &Examples<'_>, alive: &Points) -> Vec<(usize, Score)> {
        let whole = scores(examples, alive);
        let cases = Vec::from_iter((0..alive.len()).filter(|&case| alive[case] != 0));
        let of = |&literal: &usize| {
            let (holds, mut sum) = (&self.literals[literal].holds, Score::default());
            for &case in &cases {
                match holds[case] {
                    0 => {}
                    u32::MAX => sum.add(whole[case]),
                    some => sum.add(score(examples, case, some & alive[case])),
                }
            }
            (literal, sum)
        };
        self.distinct.iter().map(of).collect()
    }
}

fn score(examples: &Examples<'_>, case: usize, points: u32) -> Score {
    let case = &examples.cases[case];
    let worth = |set: u32| case.weight * (set & points).count_ones() as f32;
    Score {
        useful: worth(case.useful),
        idle: worth(case.idle),
        bad: (case.bad & points).count_ones(),
    }
}

fn scores(examples: &Examples<'_>, alive: &Points) -> Vec<Score> {
    alive.iter().enumerate().map(|(case, &points)| score(examples, case, points)).collect()
}

fn total(scores: &[Score]) -> Score {
    let mut sum = Score::default();
    scores.iter().for_each(|&score| sum.add(score));
    sum
}

/// Branch and bound: a further clause can only lower a guard's worth.
struct Search<'a> {
    learner: &'a Learner,
    examples: &'a Examples<'a>,
    visits: usize,
    best: Option<(f32, Vec<usize>)>,
}

impl Search<'_> {
    fn can_win(&self, score: Score, clauses: usize) -> Option<f32> {
        let worth = score.worth() * BREVITY.powi(clauses as i32);
        (score.useful > 0.0 && self.best.as_ref().is_none_or(|best| worth > best.0))
            .then_some(worth)
    }

    fn extend(&mut self, chosen: &mut Vec<usize>, alive: &Points) {
        let (learner, cases) = (self.learner, &self.examples.cases);
        let now = total(&scores(self.examples, alive));
        let Some(failing) = (0..cases.len()).rfind(|&it| cases[it].bad & alive[it] != 0) else {
            self.best = Some((now.worth(), chosen.clone()));
            return;
        };
        self.visits += 1;
        let mut options = learner.each_score(self.examples, alive);
        for &(literal, score) in options.iter().filter(|(_, score)| score.bad == 0) {
            if let Some(worth) = self.can_win(score, chosen.len() + 1) {
                self.best = Some((worth, [&chosen[..], &[literal]].concat()));
            }
        }
        if chosen.len() + 2 > MAX_CLAUSES {
            return;
        }
        options.retain(|&(_, it)| {
            (1..now.bad).contains(&it.bad) && self.can_win(it, chosen.len() + 2).is_some()
        });
        // Those that exclude much for what they cost; and, since some literal must exclude each
        // failure, the cheapest that exclude one of them.
        let merit = |it: Score| (it.worth() / now.worth()).powi(4) * (now.bad - it.bad) as f32;
        options.sort_by(|a, b| merit(b.1).total_cmp(&merit(a.1)));
        let mut branches = Vec::from_iter(options.iter().take(3).copied());
        let failures = cases[failing].bad & alive[failing];
        options.retain(|it| learner.literals[it.0].holds[failing] & failures != failures);
        options.sort_by(|a, b| b.1.worth().total_cmp(&a.1.worth()));
        let cheapest =
            options.into_iter().take(2).filter(|it| branches.iter().all(|b| b.0 != it.0));
        branches.extend(Vec::from_iter(cheapest));
        for (literal, score) in branches {
            if self.visits < MAX_VISITS && self.can_win(score, chosen.len() + 2).is_some() {
                let holds = alive.iter().zip(&learner.literals[literal].holds);
                chosen.push(literal);
                self.extend(chosen, &holds.map(|(alive, holds)| alive & holds).collect());
                chosen.pop();
            }
        }
    }
}
