package io.ringroute.internal.mongodb.driver;

import com.mongodb.client.MongoCursor;
import com.mongodb.client.MongoIterable;
import io.ringroute.internal.mongodb.plan.RoutedCursor;
import io.ringroute.internal.mongodb.proxy.Invocation;
import java.util.Collection;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** All the ways to read an iterable, on top of its cursor. */
record MappedIterable<T extends @Nullable Object>(Supplier<RoutedCursor> open, Function<@Nullable Object, T> mapper)
        implements MongoIterable<T> {

    @Nullable
    Object invoke(Invocation method) {
        return switch (method.name()) {
            case "iterator", "cursor" -> cursor();
            default -> method.invokeOn(this);
        };
    }

    @Override
    public MongoCursor<T> iterator() {
        return cursor();
    }

    @Override
    @SuppressWarnings("unchecked") // The mapper makes every item a T.
    public MongoCursor<T> cursor() {
        RoutedCursor cursor = open.get();
        return (MongoCursor<T>) new RoutedCursor(cursor.results(), cursor.real(), cursor.tailable(), mapper);
    }

    @Override
    public @Nullable T first() {
        try (MongoCursor<T> cursor = cursor()) {
            return cursor.hasNext() ? cursor.next() : null;
        }
    }

    @Override
    public <U> MongoIterable<U> map(com.mongodb.Function<T, U> next) {
        return new MappedIterable<>(open, item -> next.apply(mapper.apply(item)));
    }

    @Override
    public void forEach(Consumer<? super T> action) {
        try (MongoCursor<T> cursor = cursor()) {
            cursor.forEachRemaining(action);
        }
    }

    @Override
    public <A extends Collection<? super T>> A into(A target) {
        forEach(target::add);
        return target;
    }

    /** A batch size is only a hint, and after {@code map} it comes too late to be passed on. */
    @Override
    public MongoIterable<T> batchSize(int batchSize) {
        return this;
    }
}
