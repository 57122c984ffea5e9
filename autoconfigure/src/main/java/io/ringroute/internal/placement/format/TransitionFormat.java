package io.ringroute.internal.placement.format;

import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.placement.ChunkMove;
import io.ringroute.internal.placement.ShardPair;
import io.ringroute.internal.placement.Transition;
import java.util.Comparator;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The lines of a topology record that describe a rebalance under way. */
final class TransitionFormat {

    private static final String TARGET = "next-";

    private TransitionFormat() {}

    static void write(Lines.Writer out, Transition transition) {
        Transition.Control control = transition.control();
        Transition.Progress progress = transition.progress();
        out.line(
                "rebalance",
                control.state().name(),
                control.cancelled(),
                control.recordsPerSecond(),
                control.mover(),
                control.note());
        out.line("progress", progress.moved(), progress.total(), progress.perSecond(), progress.beat());
        if (transition.exclusive()) {
            out.line("exclusive");
        }
        TopologyFormat.writeRules(out, TARGET, transition.target());
        transition.pairs().forEach(pair -> out.line("leg", pair.from(), pair.to(), pair.low(), pair.high()));
        ChunkMove move = transition.move();
        if (move != null) {
            out.line(
                    "move",
                    move.source(),
                    move.target(),
                    move.start(),
                    move.end(),
                    move.phase().name(),
                    move.since());
            new TreeSet<>(move.flags()).forEach(flag -> out.line("flag", flag.name()));
            writeKeys(out, "moving", move.keys());
            writeKeys(out, "merging", move.merging());
        }
    }

    private static void writeKeys(Lines.Writer out, String name, Set<RecordKey> keys) {
        keys.stream()
                .sorted(Comparator.comparing(RecordKey::key)
                        .thenComparing(RecordKey::split, Comparator.nullsFirst(Comparator.naturalOrder())))
                .forEach(key -> out.line(name, key.key(), key.split()));
    }

    private static Set<RecordKey> readKeys(Lines lines, String name) {
        return lines.all(name)
                .map(key -> new RecordKey(key.text(0), key.optional(1)))
                .collect(Collectors.toUnmodifiableSet());
    }

    static @Nullable Transition read(Lines lines) {
        if (lines.all("rebalance").findAny().isEmpty()) {
            return null;
        }
        Lines.Line control = lines.one("rebalance");
        Lines.Line progress = lines.one("progress");
        return new Transition(
                TopologyFormat.readRules(lines, TARGET),
                lines.all("leg")
                        .map(pair -> new ShardPair(pair.text(0), pair.text(1), pair.number(2), pair.number(3)))
                        .toList(),
                lines.all("move").map(move -> move(move, lines)).findFirst().orElse(null),
                new Transition.Control(
                        Transition.State.valueOf(control.text(0)),
                        Boolean.parseBoolean(control.text(1)),
                        control.number(2),
                        control.number(3),
                        control.text(4)),
                new Transition.Progress(progress.number(0), progress.number(1), progress.number(2), progress.number(3)),
                lines.all("exclusive").findAny().isPresent());
    }

    private static ChunkMove move(Lines.Line move, Lines lines) {
        return new ChunkMove(
                move.text(0),
                move.text(1),
                move.number(2),
                move.number(3),
                ChunkMove.Phase.valueOf(move.text(4)),
                lines.all("flag")
                        .map(flag -> ChunkMove.Flag.valueOf(flag.text(0)))
                        .collect(Collectors.toUnmodifiableSet()),
                readKeys(lines, "moving"),
                readKeys(lines, "merging"),
                move.number(5));
    }
}
