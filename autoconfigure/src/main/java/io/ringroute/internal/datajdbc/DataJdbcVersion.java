package io.ringroute.internal.datajdbc;

import io.ringroute.internal.key.SetupException;
import org.springframework.util.ClassUtils;

/** Requires Spring Data JDBC 4.2, the first whose deletes and locks take a query to which the tenant filter can be added. */
final class DataJdbcVersion {

    private DataJdbcVersion() {}

    /** @param strategy the interface of the release's access to the database */
    static void check(Class<?> strategy, Class<?> aggregate) {
        if (!ClassUtils.hasAtLeastOneMethodWithName(strategy, "deleteByQuery")) {
            throw new SetupException(
                    "Routing " + aggregate.getSimpleName()
                            + " needs Spring Data JDBC 4.2 or later. The application has an earlier"
                            + " one, whose deletes and locks cannot be limited to a scope.",
                    "Upgrade to Spring Boot 4.2 or later.");
        }
    }
}
