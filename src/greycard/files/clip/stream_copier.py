"""Everything in a clip besides its pixels: each thing is carried into the output, or named as dropped."""

from fractions import Fraction
from pathlib import Path
from typing import Any

import av
from av.sidedata.sidedata import SideDataContainer

from greycard.errors import OutputError
from greycard.files.clip import avi, boxes, geometry, log_tags, maker_boxes, mp4, sound, tags
from greycard.files.clip.reader import file_of, movie_of, open_container
from greycard.files.isobmff import Box

_PRIMING_SECONDS = 0.1
"""A sound decoder needs at most this much from before the start."""
_FRAME_LOSSES = {
    "DOVI_RPU_BUFFER": "Dolby Vision metadata",
    "DOVI_METADATA": "Dolby Vision metadata",
    "DYNAMIC_HDR_PLUS": "HDR10+ metadata",
    "DYNAMIC_HDR_VIVID": "HDR Vivid metadata",
}
"""These measure the old pixels."""
_CAMCORDER_NOTES = b"MDPM"
"""Marks the date and the settings that AVCHD keeps in each frame."""
_TRACK_NAMES = {"audio": "sound track", "subtitle": "subtitle track", "video": "further video track"}


class StreamCopier:
    """Sets up `container`, whose only stream so far is `video`, to take after the stream `source`."""

    def __init__(self, container: Any, video: Any, source: Any, first: Any) -> None:
        self._container, self._video, self._source = container, video, source
        self._to_mp4, self._to_matroska = container.format.name in ("mp4", "mov"), container.format.name == "matroska"
        self._is_mpeg = video.codec_context.name.startswith(("libx264", "libx265"))
        self.dropped: list[str] = []
        self._copies: dict[int, Any] = {}
        self._converters: dict[int, sound.Converter] = {}
        self._first_times: dict[int, float] = {}
        self._last_stamps: dict[int, int] = {}
        self._elements: dict[int, bytes] = {}
        self._mp4 = mp4.Additions(file_of(source.container), movie_of(source.container), [source.id])
        self._tracks = mp4.tracks(self._mp4.movie)
        self._avi = avi.Extras()
        self._take_tags()
        self._take_avi_chunks()
        self._take_geometry(first)
        self._take_streams()
        self._name_lost_boxes()

    def _take_tags(self) -> None:
        source = self._source
        kept = tags.of(source.container)
        if self._to_mp4 and self._tracks:  # The rest come in the old movie's own boxes.
            kept = {key: kept[key] for key in ("creation_time", "timecode") if key in kept}
        self._container.metadata.update(kept)
        self._container.set_chapters(source.container.chapters())
        self._video.metadata.update(tags.still_true(source.metadata))
        self._video.codec_context.field_order = source.codec_context.field_order
        if self._container.format.name == "avi" and source.container.chapters():
            self.dropped.append("chapters")
        if self._to_mp4 and (header := self._mp4.movie.find(b"moov", b"mvhd")).data:
            # The edit list of a track that is copied whole counts in the old movie's units.
            scale = header.numbers("I", boxes.after_dates(header))[0]
            self._container.container_options["movie_timescale"] = str(min(max(scale, 1), 2**31 - 1))

    def _take_avi_chunks(self) -> None:
        source = self._source.container
        from_avi, date = source.format.name == "avi", tags.of(source).get("creation_time", "")
        lost = avi.chunk_names(file_of(source)) if from_avi else set()
        if self._container.format.name == "avi":
            self._avi = avi.extras(file_of(source)) if from_avi else avi.dated(date)
            self._container.container_options["metadata_header_padding"] = str(self._avi.room)
            lost &= {b"strd"}
        elif date:
            lost -= {avi.DATE}
        self.dropped += [f"the chunk {name.decode('latin-1')!r}" for name in sorted(lost)]

    def _take_geometry(self, first: Any) -> None:
        if pixel_aspect := self._source.sample_aspect_ratio:
            self._video.codec_context.sample_aspect_ratio = pixel_aspect
            if pixel_aspect != 1:
                shape = Fraction(first.width * pixel_aspect.numerator, first.height * pixel_aspect.denominator)
                self._elements |= geometry.display_elements(shape)
        is_avi, boxes_are_copied = self._container.format.name == "avi", self._to_mp4 and bool(self._tracks)
        if is_avi and self._elements and not self._is_mpeg:
            self.dropped.append("pixel aspect")
        projection = geometry.Projection.of(first)
        if projection and not boxes_are_copied:
            self._elements |= projection.elements()
            self._mp4.described.append(projection.box())
        if first.side_data.get("SPHERICAL") and not boxes_are_copied and (is_avi or not projection):
            self.dropped.append("360-degree tags")
        stereo = first.side_data.get("STEREO3D")
        if stereo and not boxes_are_copied and (layout := memoryview(bytes(stereo)).cast("i")[0]):
            if layout in geometry.STEREO_LAYOUTS and not is_avi:
                name, number = geometry.STEREO_LAYOUTS[layout]
                self._video.metadata.setdefault("stereo_mode", name)
                self._mp4.described.append(Box(b"st3d", bytes([0, 0, 0, 0, number])))
            elif is_avi or self._to_mp4 or "stereo_mode" not in self._video.metadata:
                self.dropped.append("stereo tags")
        if self._to_mp4 or is_avi:
            self._elements = {}
        elif self._elements:
            self._video.metadata["title"] = self._video.metadata.get("title", "") + geometry.ROOM
            self._container.container_options["write_crc32"] = "0"

    def _take_streams(self) -> None:
        streams = [other for other in self._source.container.streams if other is not self._source]
        links = [link for track in self._tracks.values() for link in mp4.references(track)]
        chapter_tracks = {number for kind, numbers in links if kind == b"chap" for number in numbers}
        lost = [other for other in streams if other.id not in chapter_tracks and not self._carry(other)]
        audio = [other for other in streams if other.type == "audio"]
        if audio and all(other in lost for other in audio):
            advice = "write it as .mkv or .mp4" if self._container.format.name == "webm" else "keep its format"
            raise OutputError(f"{self._container.format.name} cannot hold the clip's audio; {advice}")
        for other in lost:
            if _is_cover(other):
                self.dropped.append("cover art")
            elif other.type == "attachment":
                self.dropped.append(f"the attachment {other.metadata.get('filename', other.index)}")
            else:
                self.dropped.append(f"a {_TRACK_NAMES.get(other.type, 'data track')} (stream {other.index})")

    def _carry(self, other: Any) -> bool:
        """Arrange for a stream to reach the output, if it can."""
        if _is_cover(other):
            return self._carry_cover(other)
        if other.type == "attachment":
            if self._to_matroska:
                self._container.add_stream_from_template(other)
            return bool(self._to_matroska)
        if other.type == "video":  # It would keep the cast.
            return False
        track = self._tracks.get(other.id)
        if track and track.find(b"mdia", b"hdlr").data[8:12] == b"tmcd" and "timecode" in other.metadata:
            # FFmpeg makes a timecode track, or a tag, from the video's tags.
            self._video.metadata.update(
                {key: other.metadata[key] for key in ("timecode", "reel_name") if key in other.metadata}
            )
            return bool(self._container.format.name != "avi")
        is_fragmented = self._mp4.movie.find(b"moov").all(b"mvex")
        whole = track if self._to_mp4 and not is_fragmented else None
        # FFmpeg interleaves sound with the video. Copied whole, subtitles keep their place on the screen.
        as_packets = other.type == "audio" or (other.type == "subtitle" and not whole)
        if as_packets and other.codec_context and self._carry_packets(other):
            return True
        if whole:
            self._mp4.whole.append(whole)
        return bool(whole)

    def _carry_packets(self, other: Any) -> bool:
        if sound.can_copy(self._container, other):
            self._copies[other.index] = copy = self._container.add_stream_from_template(other, opaque=True)
        elif other.type == "audio" and sound.can_convert(self._container, other):
            self._converters[other.index] = sound.Converter(self._container, other)
            copy = self._converters[other.index].stream
        else:
            return False
        copy.metadata.update(other.metadata)
        copy.disposition = other.disposition.value
        self._mp4.written.append(other.id)
        return True

    def _carry_cover(self, other: Any) -> bool:
        if self._to_mp4 and self._tracks:  # It comes with the old movie's tags.
            return True
        kind = {"mjpeg": "jpeg", "png": "png"}.get(other.codec_context and other.codec_context.name)
        if not kind or not (self._to_mp4 or self._to_matroska):
            return False
        with open_container(file_of(self._source.container)) as again:
            picture = bytes(next(again.demux(again.streams[other.index])))
        if self._to_matroska:
            name = other.metadata.get("filename", f"cover.{kind.replace('jpeg', 'jpg')}")
            self._container.add_attachment(name, f"image/{kind}", picture)
        self._mp4.covers.append(picture)
        return True

    def _name_lost_boxes(self) -> None:
        movie, track = self._mp4.movie, self._tracks.get(self._source.id, Box(b"trak"))
        described = boxes.description(track)
        notes = [
            box for box in movie.all(b"uuid", b"meta") + movie.find(b"moov").all(b"uuid") if not mp4.is_signature(box)
        ]
        losses = {
            "the C2PA signature": mp4.is_signed(movie),
            "Dolby Vision metadata": described.all(b"dvcC", b"dvvC", b"dvwC"),
            "the second eye's view": mp4.has_two_views(track),
            "XMP and makers' notes": not self._to_mp4 and (notes or maker_boxes.has_maker_notes(movie)),
            "the crop to the clean aperture": not self._to_mp4 and described.all(b"clap"),
        }
        self.dropped += [name for name, lost in losses.items() if lost]
        if self._tracks:
            self.dropped += maker_boxes.left_behind(file_of(self._source.container), movie, track, to_mp4=self._to_mp4)

    def inspect(self, frame: Any) -> None:
        """Name what rides on this frame and will not be encoded."""
        # `frame.side_data` would tie the frame in a cycle, and its memory would wait for the garbage collector.
        side_data = SideDataContainer(frame)  # type: ignore[call-arg]
        names = {kind.name for kind in side_data}
        lost = [_FRAME_LOSSES[name] for name in names & _FRAME_LOSSES.keys()]
        if "A53_CC" in names and not self._is_mpeg:
            lost.append("closed captions")
        if (notes := side_data.get("SEI_UNREGISTERED")) and _CAMCORDER_NOTES in bytes(notes):
            lost.append("the camcorder's date and settings")
        self.dropped += [name for name in lost if name not in self.dropped]

    def _plays(self, packet: Any) -> bool:
        """False for what an edit list leaves out, unless the decoder needs it and the output can hide it again."""
        index = packet.stream.index
        if not self._tracks or packet.dts is None:
            return True
        time = float(packet.dts * packet.time_base)
        first_time = self._first_times.setdefault(index, time)
        if packet.is_discard and not -_PRIMING_SECONDS <= (time if self._to_mp4 else first_time) <= time < 0:
            return False
        if packet.dts <= self._last_stamps.get(index, packet.dts - 1):  # The parts of an edit overlap by a packet.
            return False
        self._last_stamps[index] = packet.dts
        return True

    def copy(self, packet: Any) -> None:
        if packet.stream.index in self._copies and self._plays(packet):
            packet.stream = self._copies[packet.stream.index]
            self._container.mux(packet)
        elif packet.stream.index in self._converters and self._plays(packet):
            self._converters[packet.stream.index].write(packet)

    def flush(self) -> None:
        for converter in self._converters.values():
            converter.write(None)

    def finish(self, path: Path) -> None:
        """Once FFmpeg has closed the file."""
        if self._to_mp4:
            self._mp4.encoding = self._container.metadata.get(log_tags.TAG)
            mp4.finish(path, self._mp4)
        elif self._elements:
            geometry.add_to_matroska(path, self._elements)
        elif any(self._avi):
            avi.add(path, self._avi)
        with open_container(path) as written:
            self.dropped += tags.lost(self._source.container, written)


def _is_cover(stream: Any) -> bool:
    return bool(stream.disposition & av.stream.Disposition.attached_pic)
