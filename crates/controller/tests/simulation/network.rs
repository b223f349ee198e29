//! The way from a process to the API server and the cloud, on which requests and replies are lost and delayed.

use std::io;

use axum::body::Body;
use http::{Request, Response};
use http_body_util::BodyExt;
use serde_json::json;
use tenon_cloud::lock;
use tokio::sync::oneshot;
use tokio::time::sleep_until;

use crate::api::{self, Call};
use crate::objects::LEASES;
use crate::world::{Shared, World};
use crate::{process, safety};

#[derive(Clone)]
pub struct Link {
    pub world: Shared,
    pub process: usize,
}

impl Link {
    /// `None` if no reply comes. Once a request is sent it takes effect, whatever becomes of its sender.
    ///
    /// A slow request takes up to `slowest` milliseconds to arrive.
    pub async fn exchange<T: Send + 'static>(
        &self,
        slowest: u64,
        serve: impl FnOnce(&mut World) -> T + Send + 'static,
    ) -> Option<T> {
        let ((sender, reply), id) = (oneshot::channel(), self.process);
        let arrive = move |world: &mut World| {
            let answer = serve(world);
            if world.mishap() {
                return world.note("lost reply", format_args!("to p{id}"));
            }
            let delay = if world.mishap() { 1000..40_000 } else { 1..20 };
            if delay.start > 1 {
                world.note("late reply", format_args!("to p{id}"));
            }
            world.after(delay, move |world| {
                sender.send(answer).ok();
                process::burn_fuse(world, id);
            });
        };
        {
            let world = &mut *lock(&self.world);
            if !world.processes[id].is_connected() || world.mishap() {
                world.after(1..3000, move |_| drop(arrive));
            } else {
                let delay = if world.mishap() { 200..slowest } else { 1..20 };
                world.after(delay, arrive);
                process::burn_fuse(world, id);
            }
        }
        reply.await.ok()
    }

    pub fn client(&self) -> kube::Client {
        let link = self.clone();
        kube::Client::new(tower::service_fn(move |request| link.clone().request(request)), "default")
    }

    async fn request(self, request: Request<kube::client::Body>) -> io::Result<Response<Body>> {
        let (head, body) = request.into_parts();
        let body = String::from_utf8(body.collect().await.unwrap().to_bytes().into()).unwrap();
        let (call, id) = (Call::new(head.method, &head.uri, body), self.process);
        if !call.method.is_safe() && call.kind != LEASES {
            safety::before_sending(&mut lock(&self.world), id);
        }
        // The Lease leaves three seconds for a deposed leader's requests to arrive.
        let reply = self.exchange(2500, move |world| respond(world, id, &call)).await;
        reply.ok_or_else(|| io::ErrorKind::ConnectionReset.into())
    }
}

fn respond(world: &mut World, id: usize, call: &Call) -> Response<Body> {
    let Call { method, kind, name, subresource, body, .. } = call;
    if method == "PATCH" && world.mishap() {
        world.note("conflict", name);
        let touch = json!({"metadata": {"annotations": {"example.com/touched": world.serial().to_string()}}});
        world.merge(kind, name, &touch);
    }
    let (code, reply) = if world.mishap() {
        world.note("throttled or failed request", kind);
        api::refusal(world.pick([429, 429, 500, 503]).unwrap())
    } else if call.parameter("watch").is_some() {
        let lines = world.watch(kind, call.parameter("resourceVersion").unwrap().parse().unwrap());
        return Response::new(Body::from_stream(futures::stream::unfold(lines, |mut lines| async {
            let (arrival, line) = lines.recv().await?;
            sleep_until(arrival).await;
            Some((io::Result::Ok(line), lines))
        })));
    } else {
        api::answer(world, call)
    };
    world.log(format_args!("p{id} {code} {method} {kind}/{name}/{subresource} {body}"));
    Response::builder().status(code).body(serde_json::to_string(&*reply).unwrap().into()).unwrap()
}
