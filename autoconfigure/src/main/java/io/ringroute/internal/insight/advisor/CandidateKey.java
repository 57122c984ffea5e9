package io.ringroute.internal.insight.advisor;

import io.ringroute.internal.insight.DataReader;
import io.ringroute.internal.key.KeyText;
import java.time.LocalDateTime;
import java.time.YearMonth;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;

/**
 * A key to be judged, checked against the entity's mapping.
 *
 * @param split the field that would spread a large partition
 * @param time the field that tells when a record was written, if the stored order is not to be used
 * @param current whether it is the entity's key
 */
record CandidateKey(
        List<Part> parts, DataReader.@Nullable Field split, DataReader.@Nullable Field time, boolean current) {

    /** How much of a value is used. */
    enum Cut {
        WHOLE,
        DAY,
        MONTH
    }

    /** One field of the key. */
    record Part(DataReader.Field field, Cut cut) {

        @Nullable
        SampledValue valueOf(@Nullable Object stored) {
            if (cut == Cut.WHOLE) {
                return stored == null ? null : SampledValue.of(stored);
            }
            LocalDateTime time = SampledValue.timeOf(stored);
            return time == null ? null : SampledValue.of(cut == Cut.DAY ? time.toLocalDate() : YearMonth.from(time));
        }

        String name() {
            return cut == Cut.WHOLE
                    ? field.name()
                    : field.name() + ":" + cut.name().toLowerCase(Locale.ROOT);
        }
    }

    /** @param key such as {@code country,placedAt:day}; null for the entity's own */
    static CandidateKey parse(
            InspectedEntity subject, @Nullable String key, @Nullable String split, @Nullable String time) {
        List<Part> own =
                subject.key().stream().map(field -> new Part(field, Cut.WHOLE)).toList();
        List<Part> parts = key == null
                ? own
                : Stream.of(key.split(",", -1))
                        .map(text -> part(subject, text.strip()))
                        .toList();
        if (parts.isEmpty()) {
            throw new IllegalArgumentException(
                    subject.dataset().label() + " has no key yet. Name a candidate, as in key=region,category.");
        }
        if (parts.size() > KeyText.MAX_PARTS || Set.copyOf(parts).size() < parts.size()) {
            throw new IllegalArgumentException("A key has 1 to " + KeyText.MAX_PARTS + " parts, and none twice.");
        }
        boolean current = parts.equals(own);
        return new CandidateKey(
                parts,
                split != null ? subject.field(split) : current ? subject.splitKey() : null,
                time == null ? null : clock(subject.field(time)),
                current);
    }

    /** The parts, then the split key and the time where there are such. */
    List<DataReader.Field> fields() {
        return Stream.concat(
                        parts.stream().map(Part::field),
                        Stream.concat(Stream.ofNullable(split), Stream.ofNullable(time)))
                .toList();
    }

    /** The position in {@link #fields()} of the field that may tell when a record was written, or -1. */
    int timeIndex() {
        return time != null
                ? fields().size() - 1
                : IntStream.range(0, parts.size())
                        .filter(i -> SampledValue.isDate(parts.get(i).field().type()))
                        .findFirst()
                        .orElse(-1);
    }

    private static Part part(InspectedEntity subject, String text) {
        int colon = text.indexOf(':');
        DataReader.Field field = subject.field(colon < 0 ? text : text.substring(0, colon));
        Cut cut = switch (colon < 0 ? "" : text.substring(colon)) {
            case "" -> Cut.WHOLE;
            case ":day" -> Cut.DAY;
            case ":month" -> Cut.MONTH;
            default ->
                throw new IllegalArgumentException(
                        "A date can be cut with :day or :month, not as in " + KeyText.quote(text) + ".");
        };
        if (cut != Cut.WHOLE && !SampledValue.isDate(field.type())) {
            throw new IllegalArgumentException(
                    "The field " + field.name() + " is no date, so it cannot be cut. Use it whole.");
        }
        return new Part(field, cut);
    }

    private static DataReader.Field clock(DataReader.Field field) {
        if (!SampledValue.isDate(field.type())
                && !Number.class.isAssignableFrom(ClassUtils.resolvePrimitiveIfNecessary(field.type()))) {
            throw new IllegalArgumentException(
                    "The field " + field.name() + " cannot be the time. Name a date or a rising number.");
        }
        return field;
    }
}
