package io.ringroute.internal.key;

import io.ringroute.RoutingException;
import org.jspecify.annotations.Nullable;

/** A mistake in the application's set-up, with the cause and the remedy apart so that a failed start can show both. */
public final class SetupException extends RoutingException {

    private static final long serialVersionUID = 1L;

    private final String problem;
    private final String remedy;

    /** For an entity that is marked as reference data, but whose records belong to keys. */
    public static SetupException ofKeyedReference(Class<?> entity) {
        return new SetupException(
                entity.getSimpleName()
                        + " is marked @ReferenceData, but has a partition key or belongs to an entity with one.",
                "Remove the mark, or else the key or the association.");
    }

    public SetupException(String problem, String remedy) {
        this(problem, remedy, null);
    }

    public SetupException(String problem, String remedy, @Nullable Throwable cause) {
        super(problem + " " + remedy, cause);
        this.problem = problem;
        this.remedy = remedy;
    }

    public String problem() {
        return problem;
    }

    public String remedy() {
        return remedy;
    }
}
