package io.ringroute.internal.mongodb.request;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A stream of results that holds cursors until it is closed. Each step is lazy. */
public final class Results<T extends @Nullable Object> implements Iterator<T>, AutoCloseable {

    private final BooleanSupplier hasMore;
    private final Supplier<T> take;
    private final Runnable closer;

    /** Caches a positive {@link #hasNext}, which would otherwise go through every earlier step again. */
    private boolean ready;

    public Results(Iterator<T> items, Runnable closer) {
        this(items::hasNext, items::next, closer);
    }

    public Results(BooleanSupplier hasMore, Supplier<T> take, Runnable closer) {
        this.hasMore = hasMore;
        this.take = take;
        this.closer = closer;
    }

    public static <T extends @Nullable Object> Results<T> of(Collection<T> items) {
        return new Results<>(items.iterator(), () -> {});
    }

    /** A failure closes every cursor, because a caller that catches the failure often does not. */
    @Override
    public boolean hasNext() {
        try {
            ready = ready || hasMore.getAsBoolean();
            return ready;
        } catch (RuntimeException failure) {
            close();
            throw failure;
        }
    }

    @Override
    public T next() {
        if (!hasNext()) {
            throw new NoSuchElementException();
        }
        ready = false;
        return take.get();
    }

    @Override
    public void close() {
        ready = false;
        closer.run();
    }

    public <R extends @Nullable Object> Results<R> map(Function<T, R> mapper) {
        return new Results<>(this::hasNext, () -> mapper.apply(next()), closer);
    }

    public Results<T> skip(long count) {
        AtomicLong left = new AtomicLong(count);
        BooleanSupplier afterSkipping = () -> {
            for (; left.get() > 0 && hasNext(); left.decrementAndGet()) {
                next();
            }
            return hasNext();
        };
        return count == 0 ? this : new Results<>(afterSkipping, this::next, closer);
    }

    public Results<T> limit(long count) {
        AtomicLong left = new AtomicLong(count);
        return new Results<>(
                () -> {
                    if (left.get() == 0) {
                        close();
                    }
                    return left.get() > 0 && hasNext();
                },
                () -> {
                    left.decrementAndGet();
                    return next();
                },
                closer);
    }

    /** Gives the results of each item in turn. */
    public <R extends @Nullable Object> Results<R> flatMap(Function<T, Results<R>> mapper) {
        AtomicReference<Results<R>> current = new AtomicReference<>(of(List.<R>of()));
        Supplier<Results<R>> inner = () -> Objects.requireNonNull(current.get());
        return new Results<>(
                () -> {
                    while (!inner.get().hasNext() && hasNext()) {
                        inner.get().close();
                        current.set(mapper.apply(next()));
                    }
                    return inner.get().hasNext();
                },
                () -> inner.get().next(),
                () -> {
                    inner.get().close();
                    close();
                });
    }

    /** Reads all and closes. */
    public List<T> toList() {
        try {
            List<T> all = new ArrayList<>();
            forEachRemaining(all::add);
            return all;
        } finally {
            close();
        }
    }
}
