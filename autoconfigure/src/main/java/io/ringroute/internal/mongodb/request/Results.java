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

    private final Iterator<T> items;
    private final Runnable closer;

    /** Spares each step from asking all those before it again. */
    private boolean ready;

    public Results(Iterator<T> items, Runnable closer) {
        this.items = items;
        this.closer = closer;
    }

    public static <T extends @Nullable Object> Results<T> of(Collection<T> items) {
        return new Results<>(items.iterator(), () -> {});
    }

    /** A failure closes every cursor, because callers that see one often do not. */
    @Override
    public boolean hasNext() {
        try {
            ready = ready || items.hasNext();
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
        return items.next();
    }

    @Override
    public void close() {
        ready = false;
        closer.run();
    }

    public <R extends @Nullable Object> Results<R> map(Function<T, R> mapper) {
        return derive(this::hasNext, () -> mapper.apply(next()));
    }

    public Results<T> skip(long count) {
        AtomicLong left = new AtomicLong(count);
        return count == 0
                ? this
                : derive(
                        () -> {
                            for (; left.get() > 0 && hasNext(); left.decrementAndGet()) {
                                next();
                            }
                            return hasNext();
                        },
                        this::next);
    }

    public Results<T> limit(long count) {
        AtomicLong left = new AtomicLong(count);
        return derive(
                () -> {
                    if (left.get() == 0) {
                        close();
                    }
                    return left.get() > 0 && hasNext();
                },
                () -> {
                    left.decrementAndGet();
                    return next();
                });
    }

    /** Gives the results of each item in turn. */
    public <R extends @Nullable Object> Results<R> flatMap(Function<T, Results<R>> mapper) {
        AtomicReference<Results<R>> current = new AtomicReference<>(of(List.<R>of()));
        Supplier<Results<R>> inner = () -> Objects.requireNonNull(current.get());
        Results<R> flat = derive(
                () -> {
                    while (!inner.get().hasNext() && hasNext()) {
                        inner.get().close();
                        current.set(mapper.apply(next()));
                    }
                    return inner.get().hasNext();
                },
                () -> inner.get().next());
        return new Results<>(flat, () -> {
            inner.get().close();
            close();
        });
    }

    public <R extends @Nullable Object> Results<R> derive(BooleanSupplier hasNext, Supplier<R> next) {
        return new Results<>(
                new Iterator<R>() {
                    @Override
                    public boolean hasNext() {
                        return hasNext.getAsBoolean();
                    }

                    @Override
                    public R next() {
                        return next.get();
                    }
                },
                closer);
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
