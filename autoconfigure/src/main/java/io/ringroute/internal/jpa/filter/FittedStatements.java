package io.ringroute.internal.jpa.filter;

import io.ringroute.internal.scope.Scope;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Fits the {@link TenantFilter}'s condition to the scope, as each statement is prepared. A database that plans before it
 * has the arguments can neither use the key's index for "no scope, or this key", nor see that every row may pass. Both
 * fitted forms keep the parameters, and pass no row if they are bound for the other case.
 */
public final class FittedStatements {

    /** The value of the condition's first parameter when there is no key. It marks the condition in the SQL, too. */
    static final String UNLIMITED = "ringroute_unscoped";

    /** The SQL between the condition's first parameter and its restriction. */
    static final String EITHER = " = '" + UNLIMITED + "' or ( ";

    private static final int MAX_REMEMBERED = 2048;
    private static final int MAX_REMEMBERED_LENGTH = 4096;

    private final Form withKey = new Form(" <> '" + UNLIMITED + "' and ( ", new ConcurrentHashMap<>());
    private final Form withoutKey = new Form(" = '" + UNLIMITED + "' and ( 1 = 1 or ", new ConcurrentHashMap<>());

    public String fit(String statement, @Nullable Scope scope) {
        return (scope == null || scope.key() == null ? withoutKey : withKey).of(statement);
    }

    /** @param remembered gives the driver the same string each time, which its own cache finds sooner */
    private record Form(String text, Map<String, String> remembered) {

        String of(String statement) {
            String fitted = remembered.get(statement);
            if (fitted == null) {
                fitted = statement.replace(EITHER, text);
                if (remembered.size() >= MAX_REMEMBERED) {
                    remembered.clear();
                }
                if (statement.length() <= MAX_REMEMBERED_LENGTH) {
                    remembered.put(statement, fitted);
                }
            }
            return fitted;
        }
    }
}
