//! `tenon explain`: one pod's part in the plan.

mod answer;
mod inquiry;
mod pools;
mod standing;
mod subject;
mod text;

use std::process::ExitCode;

use clap::Args;

use self::answer::Status;
use self::subject::Subject;
use crate::BadInput;
use crate::inputs::InputArgs;
use crate::output::{self, Format};
use crate::plan::WhatIfArgs;
use crate::policy::PolicyArgs;

#[derive(Args)]
pub struct ExplainArgs {
    /// pod/NAME or pod/NAMESPACE/NAME
    #[arg(value_name = "pod/NAME")]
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
    let typed = typed.ok_or_else(|| BadInput::new("say which pod: tenon explain pod/NAME"))?;
    let subject = Subject::parse(&typed, args.namespace.as_deref())?;
    let mut world = args.input.load(&args.policy, args.what_if.workload()?)?;
    let decision = world.decide()?;
    let id = subject.find(&world, &decision.snapshot)?;
    let answer = inquiry::answer(&world, decision, &id)?;
    output::print(|out| match args.output {
        Format::Table => text::write(out, &answer),
        Format::Json => {
            serde_json::to_writer_pretty(&mut *out, &answer).map_err(Into::into).and_then(|()| writeln!(out))
        }
    })?;
    Ok(if matches!(answer.status, Status::Unplaced | Status::Blocked) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
