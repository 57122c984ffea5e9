package io.ringroute.internal.insight.advisor;

import io.ringroute.internal.key.KeyText;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.YearMonth;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.util.Comparator;
import java.util.Date;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A stored value as a key would have it, in the order of its own type.
 *
 * @param number null unless it is one
 */
record SampledValue(String text, @Nullable BigDecimal number) implements Comparable<SampledValue> {

    private static final Comparator<SampledValue> ORDER = Comparator.comparing(
                    SampledValue::number, Comparator.nullsLast(Comparator.<BigDecimal>naturalOrder()))
            .thenComparing(SampledValue::text, KeyText::compareAsUtf8);

    private static final DateTimeFormatter TIME = new DateTimeFormatterBuilder()
            .append(DateTimeFormatter.ISO_LOCAL_DATE)
            .appendLiteral(' ')
            .append(DateTimeFormatter.ISO_LOCAL_TIME)
            .toFormatter(Locale.ROOT);

    static SampledValue of(Object value) {
        if (value instanceof Number number && Double.isFinite(number.doubleValue())) {
            // MongoDB takes 7, 7L and 7.0 for one value.
            BigDecimal exact = new BigDecimal(number.toString()).stripTrailingZeros();
            return new SampledValue(exact.toPlainString(), exact);
        } else if (value instanceof byte[] bytes) {
            return new SampledValue(HexFormat.of().formatHex(bytes), null);
        } else if (value instanceof Enum<?> constant) {
            return new SampledValue(constant.name(), null);
        }
        LocalDateTime time = value instanceof LocalDate || value instanceof YearMonth ? null : timeOf(value);
        return new SampledValue(time == null ? value.toString() : TIME.format(time), null);
    }

    /** The local time of a date of any kind, where an instant counts in UTC. Null if the value is no date. */
    static @Nullable LocalDateTime timeOf(@Nullable Object value) {
        if (value instanceof LocalDateTime time) {
            return time;
        } else if (value instanceof LocalDate date) {
            return date.atStartOfDay();
        } else if (value instanceof YearMonth month) {
            return month.atDay(1).atStartOfDay();
        } else if (value instanceof Instant instant) {
            return LocalDateTime.ofInstant(instant, ZoneOffset.UTC);
        } else if (value instanceof OffsetDateTime time) {
            return timeOf(time.toInstant());
        }
        return value instanceof ZonedDateTime time ? timeOf(time.toInstant()) : null;
    }

    static boolean isDate(Class<?> type) {
        return Date.class.isAssignableFrom(type)
                || Set.of(
                                LocalDate.class,
                                LocalDateTime.class,
                                Instant.class,
                                OffsetDateTime.class,
                                ZonedDateTime.class)
                        .contains(type);
    }

    static String join(List<SampledValue> parts) {
        return parts.stream().map(SampledValue::text).collect(Collectors.joining(String.valueOf(KeyText.SEPARATOR)));
    }

    @Override
    public int compareTo(SampledValue other) {
        return ORDER.compare(this, other);
    }
}
