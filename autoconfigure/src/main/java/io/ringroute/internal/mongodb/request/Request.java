package io.ringroute.internal.mongodb.request;

import io.ringroute.internal.mongodb.proxy.Invocation;
import io.ringroute.internal.scope.Scope;
import java.util.List;
import java.util.Objects;
import org.bson.conversions.Bson;
import org.jspecify.annotations.Nullable;

/**
 * One complete use of the driver, as data.
 *
 * @param call without its session
 * @param modifiers the calls on the iterable or publisher that {@code call} returned, such as {@code sort}
 * @param terminal the call that ended the chain, such as {@code first}; null to read all results
 */
public record Request(
        Target target,
        Invocation call,
        List<Invocation> modifiers,
        @Nullable Invocation terminal,
        @Nullable Scope scope,
        @Nullable RoutedSession session) {

    public Operation operation() {
        return Operation.of(call.name());
    }

    public Request with(Invocation changed) {
        return new Request(target, changed, modifiers, terminal, scope, session);
    }

    public Request in(@Nullable Scope changed) {
        return new Request(target, call, modifiers, terminal, changed, session);
    }

    public Request without(String modifier) {
        if (!has(modifier)) {
            return this;
        }
        return new Request(
                target,
                call,
                modifiers.stream().filter(each -> !each.name().equals(modifier)).toList(),
                terminal,
                scope,
                session);
    }

    public Request endingWith(Invocation last) {
        return new Request(target, call, modifiers, last, scope, session);
    }

    public Request withoutSession() {
        return new Request(target, call, modifiers, terminal, scope, null);
    }

    boolean has(String modifier) {
        return last(modifier) != null;
    }

    /** The value that the modifier was last given. */
    public @Nullable Object valueOf(String modifier) {
        Invocation last = last(modifier);
        return last == null ? null : last.argument(0);
    }

    /** The filter of a find or a distinct, which may be an argument or a modifier. */
    public @Nullable Object filter() {
        return has("filter") ? valueOf("filter") : call.argument(Bson.class);
    }

    public boolean endsWith(String name) {
        return terminal != null && terminal.name().equals(name);
    }

    /** Whether the call is in a transaction or a snapshot, neither of which can span shards. */
    public boolean isPinnedToOneShard() {
        return session != null && session.isPinned();
    }

    /** Repeats everything but the terminal on either driver's object for the target. */
    public @Nullable Object startOn(Object opened, @Nullable Object shardSession) {
        Object started = (shardSession == null ? call : call.inserting(0, shardSession)).invokeOn(opened);
        return started == null ? null : modify(started);
    }

    public <T extends @Nullable Object> T modify(T chain) {
        for (Invocation modifier : modifiers) {
            modifier.invokeOn(Objects.requireNonNull(chain));
        }
        return chain;
    }

    private @Nullable Invocation last(String modifier) {
        for (int i = modifiers.size() - 1; i >= 0; i--) {
            if (modifiers.get(i).name().equals(modifier)) {
                return modifiers.get(i);
            }
        }
        return null;
    }
}
