"""The studio's HTTP interface. A request names a prompt or a clip by its id, and never a path."""

import json
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from espnet_lite.audio.io import Sound, encode_wav
from espnet_lite.errors import UserError, require
from espnet_lite.serving.guard import SameOrigin
from espnet_lite.serving.web import page_files
from espnet_lite.studio.folder import Folder, sound_of
from espnet_lite.studio.prompts import digest
from espnet_lite.studio.review import Review
from espnet_lite.studio.takes import Takes
from espnet_lite.studio.training import Training

PAGE = Path(__file__).with_name("page")
MOST_BYTES = 16 * 2**20  # the longest take at 192 kHz
REPORT_POLICY = "default-src 'none'; img-src data:; media-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'"


class Fields:
    """Of the query, and of a JSON body."""

    def __init__(self, request: Request, body: bytes) -> None:
        self.body, self._values = body, dict[str, Any](request.query_params)
        if request.headers.get("content-type", "").startswith("application/json"):
            try:
                self._values |= json.loads(body)
            except (ValueError, TypeError, RecursionError):
                raise UserError("The request is not a JSON object.") from None

    def optional[T: (str, int, float)](self, name: str, kind: type[T]) -> T | None:
        return None if self._values.get(name) in (None, "") else self.get(name, kind)

    def get[T: (str, int, float)](self, name: str, kind: type[T]) -> T:
        try:
            value = kind(self._values[name])
            if isinstance(self._values[name], str) if isinstance(value, str) else math.isfinite(value):
                return value
        except (KeyError, ValueError, TypeError, OverflowError):
            pass
        raise UserError(f"The request needs '{name}', as {'text' if kind is str else 'a number'}.")


class Studio:
    def __init__(self, folder: Folder, takes: Takes, review: Review, training: Training) -> None:
        self.folder, self.takes, self.review, self.training = folder, takes, review, training
        self.name = digest(ascii(folder.root))  # by which a page that was left open knows that it is the same studio

    def close(self) -> None:
        self.review.close()
        self.training.close()

    def app(self) -> Starlette:
        takes, review, training = self.takes, self.review, self.training
        reading: Mapping[str, Callable[[Fields], object]] = {
            "prompts": self._prompts,
            "takes": lambda f: takes.of(f.get("key", str)),
            "take.wav": lambda f: takes.sound(f.get("key", str), f.get("number", int)),
            "clips": lambda f: review.listing(),
            "check": lambda f: {"checking": review.is_checking},
            "clip.wav": lambda f: sound_of(self.folder.clip(f.get("key", str))),
            "dropped.wav": lambda f: self.folder.dropped_sound(f.get("name", str)),
            "training": lambda f: training.state(),
            "report.html": self._report,
        }
        writing: Mapping[str, Callable[[Fields], object]] = {
            "takes": self._add_take,
            "choose": lambda f: takes.choose(f.get("key", str), f.get("number", int)),
            "check": lambda f: review.check(),
            "correct": self._correct,
            "drop": self._drop,
            "restore": lambda f: self.folder.restore(f.get("name", str)),
            "training": lambda f: training.start(f.optional("minutes", float)),
            "stop": lambda f: training.close(),
            "say": lambda f: training.say(f.get("text", str), f.optional("speaker", str)),
        }
        routes = [self._route(f"/api/{name}", "GET", answer) for name, answer in reading.items()]
        routes += [self._route(f"/api/{name}", "POST", answer) for name, answer in writing.items()]
        routes += page_files(PAGE)
        return Starlette(routes=routes, middleware=[Middleware(SameOrigin)], max_body_size=MOST_BYTES)

    def _route(self, path: str, method: str, answer: Callable[[Fields], object]) -> Route:
        async def endpoint(request: Request) -> Response:
            if request.headers.get("x-studio", self.name) != self.name:
                return _json({"error": "The studio at this address now has another folder. Load the page again."}, 409)
            try:
                fields = Fields(request, await request.body())
                return await run_in_threadpool(lambda: _response(answer(fields)))
            except ClientDisconnect:
                return Response(status_code=400)
            except UserError as error:
                return _json({"error": str(error)}, 400)
            except OSError as error:
                remedy = "Free some space" if "space" in str(error.strerror) else "Check that you may write there"
                return _json({"error": f"{error.filename or self.folder.root}: {error.strerror}. {remedy}."}, 507)

        return Route(path, endpoint, methods=[method])

    def _prompts(self, fields: Fields) -> object:
        with self.folder.lock:
            clips = self.folder.read()
            prompts = [{"key": key, "text": text, "done": key in clips} for key, text in self.takes.prompts.items()]
            about = {"studio": self.name, "folder": str(self.folder.root), "clips": len(clips)}
            return about | {
                "prompts": prompts,
                "language": self.takes.language,
                "refusal": self.folder.why_no_recording(),
            }

    def _add_take(self, fields: Fields) -> object:
        keys = [time for name in ("start", "stop") if (time := fields.optional(name, float)) is not None]
        return self.takes.add(fields.get("key", str), fields.body, fields.get("rate", int), keys)

    def _correct(self, fields: Fields) -> object:
        with self.folder.lock:
            self.folder.correct(key := fields.get("key", str), fields.get("text", str))
            return self.review.row(key)

    def _drop(self, fields: Fields) -> object:
        require(not self.training.needs_the_clips, "The recipe is reading the clips. Try again once it is training.")
        return {"name": self.folder.drop(fields.get("key", str))}

    def _report(self, fields: Fields) -> Response:
        require(path := self.training.report(), "There is no report yet. Train a voice first.")
        assert path
        return Response(path.read_bytes(), headers={"Content-Security-Policy": REPORT_POLICY}, media_type="text/html")


def _response(result: object) -> Response:
    if isinstance(result, Sound):
        return Response(encode_wav(result.samples, result.rate), media_type="audio/wav")
    return result if isinstance(result, Response) else _json(result)


def _json(value: object, status: int = 200) -> Response:
    """As ASCII, since a file's name need not be UTF-8."""
    return Response(json.dumps(value), status, media_type=JSONResponse.media_type)
