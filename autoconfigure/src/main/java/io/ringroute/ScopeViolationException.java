package io.ringroute;

/** A call would leave its scope, or needs a scope and has none. */
public final class ScopeViolationException extends RoutingException {

    private static final long serialVersionUID = 1L;

    /**
     * Creates the exception.
     *
     * @param message what was refused, and what to do instead
     */
    public ScopeViolationException(String message) {
        super(message);
    }
}
