package io.ringroute.internal.jdbc.statement;

import io.ringroute.internal.jdbc.text.Parameters;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.Reader;
import java.io.SequenceInputStream;
import java.io.StringReader;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.SQLXML;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.NullUnmarked;
import org.jspecify.annotations.Nullable;

/** The parameters that the application has set, kept until the shard is known. Each can be sent to several shards. */
final class Arguments {

    /** Repeats the application's call of a setter. */
    interface Setter<T extends @Nullable Object> {
        @NullUnmarked // The value is as nullable as T.
        void set(PreparedStatement target, int position, T value) throws SQLException;
    }

    private interface Source {
        @Nullable
        InputStream open() throws SQLException;
    }

    private record Argument<T extends @Nullable Object>(T value, Setter<T> setter) {
        void set(PreparedStatement target, int position) throws SQLException {
            setter.set(target, position, value);
        }
    }

    /** A longer stream is not held in memory, and so can be sent only once. */
    private static final int MAX_HELD_BYTES = 1 << 20;

    private @Nullable Argument<?>[] arguments;
    private final int limit;

    /** What only a callable statement has: parameters by name, and out parameters. */
    private Map<String, Physicals.Change> others = Map.of();

    /** @param limit a number that no parameter's is above */
    Arguments(int limit) {
        this.limit = limit;
        arguments = new Argument<?>[Math.min(limit, 4)];
    }

    @NullUnmarked // The value is as nullable as T.
    <T extends @Nullable Object> void put(int parameter, T value, Setter<T> setter) throws SQLException {
        if (parameter < 1 || parameter > limit) {
            throw new SQLException("The statement has no parameter " + parameter + ".", "07009");
        } else if (parameter > arguments.length) {
            arguments = Arrays.copyOf(arguments, Math.max(parameter, 2 * arguments.length));
        }
        arguments[parameter - 1] = new Argument<>(value, setter);
    }

    /** Reads the stream now, as drivers may, because the caller is then free to close it. A negative length means all. */
    void putBytes(int parameter, @Nullable InputStream stream, long length, Setter<@Nullable InputStream> setter)
            throws SQLException {
        Source source = stream == null ? () -> null : hold(parameter, stream, length);
        put(parameter, source, (target, position, held) -> setter.set(target, position, held.open()));
    }

    private static Source hold(int parameter, InputStream stream, long length) throws SQLException {
        byte[] start;
        try {
            start = stream.readNBytes((int) (length < 0 ? MAX_HELD_BYTES : Math.min(length, MAX_HELD_BYTES)));
        } catch (IOException failure) {
            throw new SQLException("The stream of parameter " + parameter + " could not be read.", failure);
        }
        if (start.length < MAX_HELD_BYTES || start.length == length) {
            return () -> new ByteArrayInputStream(start);
        }
        AtomicBoolean sent = new AtomicBoolean();
        return () -> {
            if (sent.getAndSet(true)) {
                throw new SQLException("The stream of parameter " + parameter + " is over " + MAX_HELD_BYTES
                        + " bytes, so it can be sent only once. Set it again, or use setBytes.");
            }
            return new SequenceInputStream(new ByteArrayInputStream(start), stream);
        };
    }

    /** As {@link #putBytes}. The text is held whole, and may be a key. */
    void putText(int parameter, @Nullable Reader reader, long length, Setter<@Nullable Reader> setter)
            throws SQLException {
        this.<@Nullable String>put(
                parameter,
                reader == null ? null : read(parameter, reader, length < 0 ? Long.MAX_VALUE : length),
                (target, position, text) -> setter.set(target, position, text == null ? null : new StringReader(text)));
    }

    private static String read(int parameter, Reader reader, long length) throws SQLException {
        StringBuilder text = new StringBuilder();
        char[] buffer = new char[(int) Math.min(length, 8192)];
        try {
            for (int count = 0; count >= 0 && text.length() < length; ) {
                count = reader.read(buffer, 0, (int) Math.min(buffer.length, length - text.length()));
                text.append(buffer, 0, Math.max(count, 0));
            }
        } catch (IOException failure) {
            throw new SQLException("The reader of parameter " + parameter + " could not be read.", failure);
        }
        return text.toString();
    }

    void putObject(int parameter, @Nullable Object value, Setter<@Nullable Object> setter) throws SQLException {
        if (value instanceof InputStream stream) {
            putBytes(parameter, stream, -1, setter::set);
        } else if (value instanceof SQLXML xml) {
            putXml(parameter, xml);
        } else if (value instanceof Reader reader) {
            putText(parameter, reader, -1, setter::set);
        } else {
            put(parameter, value == null ? null : HeldValues.copyOf(value), setter);
        }
    }

    void putXml(int parameter, @Nullable SQLXML xml) throws SQLException {
        this.<@Nullable String>put(parameter, xml == null ? null : xml.getString(), (target, position, text) -> {
            SQLXML own = text == null ? null : target.getConnection().createSQLXML();
            if (own != null) {
                own.setString(text);
            }
            target.setSQLXML(position, own);
        });
    }

    @Nullable
    Object value(int parameter) {
        Argument<?> argument = parameter > arguments.length ? null : arguments[parameter - 1];
        return argument == null ? Parameters.UNKNOWN : argument.value;
    }

    /** Leaves a parameter that is not set for the driver to report. */
    void bind(PreparedStatement target, int position, int parameter) throws SQLException {
        Argument<?> argument = parameter > arguments.length ? null : arguments[parameter - 1];
        if (argument != null) {
            argument.set(target, position);
        }
    }

    void bindAll(PreparedStatement target) throws SQLException {
        for (int parameter = 1; parameter <= arguments.length; parameter++) {
            bind(target, parameter, parameter);
        }
        if (!others.isEmpty()) {
            for (Physicals.Change other : others.values()) {
                other.applyTo(target);
            }
        }
    }

    void putOther(String name, Physicals.Change change) {
        others = new LinkedHashMap<>(others);
        others.put(name, change);
    }

    void clear() {
        Arrays.fill(arguments, null);
    }

    Arguments copy() {
        Arguments copy = new Arguments(limit);
        copy.arguments = arguments.clone();
        copy.others = others;
        return copy;
    }
}
