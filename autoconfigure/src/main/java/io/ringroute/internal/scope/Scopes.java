package io.ringroute.internal.scope;

import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Holds each thread's scope, for one application. */
public final class Scopes {

    @SuppressWarnings("ThreadLocalUsage") // For each instance, so that two applications in a JVM stay apart.
    private final ThreadLocal<@Nullable Scope> current = new ThreadLocal<>();

    private volatile @Nullable Consumer<@Nullable Scope> observer;
    private final String contextKey = "io.ringroute.scope." + UUID.randomUUID();

    public @Nullable Scope current() {
        return current.get();
    }

    /** Sets the thread's scope and returns the one it had, which the caller must put back. */
    public @Nullable Scope swap(@Nullable Scope scope) {
        Scope previous = current.get();
        current.set(scope);
        Consumer<@Nullable Scope> told = observer;
        if (told != null) {
            told.accept(scope);
        }
        return previous;
    }

    public <T extends @Nullable Object> T within(@Nullable Scope scope, Supplier<T> work) {
        Scope previous = swap(scope);
        try {
            return work.get();
        } finally {
            swap(previous);
        }
    }

    /** Sets the only observer, which runs on the thread whose scope changed. */
    public void observe(Consumer<@Nullable Scope> observer) {
        this.observer = observer;
    }

    /** The key of this application's scope in a Reactor context or a context snapshot. */
    public String contextKey() {
        return contextKey;
    }
}
