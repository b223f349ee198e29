//! `tenon explain`: one pod's, node's or pool's part in the plan.

mod allowance;
mod machine;
mod node;
mod node_pool;
mod pod;
mod subject;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Args;
use serde::Serialize;

use self::pod::Status;
use self::subject::{FORMS, Subject};
use crate::BadInput;
use crate::inputs::InputArgs;
use crate::output::{self, Format};
use crate::plan::WhatIfArgs;
use crate::policy::PolicyArgs;

#[derive(Args)]
pub struct ExplainArgs {
    /// pod/NAME, pod/NAMESPACE/NAME, node/NAME, nodeclaim/NAME or nodepool/NAME
    #[arg(value_name = "KIND/NAME")]
    subject: Option<String>,
    /// The pod's namespace [default: the context's, or the only one that has a pod of that name]
    #[arg(short, long, value_name = "NAME")]
    namespace: Option<String>,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    policy: PolicyArgs,
    /// json has the same facts as fields
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
    #[command(flatten, next_help_heading = "What if there were more pods")]
    what_if: WhatIfArgs,
}

pub fn print(mut args: ExplainArgs) -> anyhow::Result<ExitCode> {
    // `-f` takes every word after it, as in `explain -f manifests pod/web-0`.
    let typed = args.subject.take().or_else(|| args.input.take_trailing_word());
    let typed = typed.ok_or_else(|| BadInput::new(format!("say what to explain: {FORMS}")))?;
    let subject = Subject::parse(&typed, args.namespace.as_deref())?;
    let mut world = args.input.load(&args.policy, args.what_if.workload()?)?;
    let decision = world.decide()?;
    let (kind, name) = match subject {
        Subject::Pod(name) => {
            let id = name.find(&world, &decision.snapshot)?;
            let answer = pod::answer(&world, decision, &id)?;
            let code = show(args.output, &answer, pod::write)?;
            return Ok(if matches!(answer.status, Status::Unplaced | Status::Blocked) {
                ExitCode::FAILURE
            } else {
                code
            });
        }
        Subject::Pool(name) => {
            return show(args.output, &node_pool::answer(&world, &decision.snapshot, name)?, node_pool::write);
        }
        Subject::Node(name) => ("node", name),
        Subject::Claim(name) => ("nodeclaim", name),
    };
    let at = node::find(kind, name, &world, &decision)?;
    let prospect = world.foresee(&decision)?;
    show(args.output, &node::answer(&world, &decision, &prospect, at)?, node::write)
}

fn show<T: Serialize>(
    format: Format,
    answer: &T,
    text: fn(&mut dyn Write, &T) -> io::Result<()>,
) -> anyhow::Result<ExitCode> {
    output::print(|out| match format {
        Format::Table => text(out, answer),
        Format::Json => output::json(out, answer),
    })?;
    Ok(ExitCode::SUCCESS)
}

/// The start of every answer.
fn heading(out: &mut dyn Write, kind: &str, name: &str, explanation: &[String]) -> io::Result<()> {
    writeln!(out, "{kind} {name}")?;
    explanation.iter().try_for_each(|sentence| writeln!(out, "  {sentence}"))
}

/// The end of every answer.
fn notes(out: &mut dyn Write, notes: &[String]) -> io::Result<()> {
    if !notes.is_empty() {
        writeln!(out)?;
    }
    output::notes(out, notes)
}
