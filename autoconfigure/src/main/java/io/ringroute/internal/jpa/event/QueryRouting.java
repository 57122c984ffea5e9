package io.ringroute.internal.jpa.event;

import jakarta.persistence.EntityManagerFactory;
import java.util.List;
import org.hibernate.engine.spi.SessionFactoryImplementor;

/** Makes the queries of a persistence unit route themselves. */
public interface QueryRouting {
    /**
     * The factory that the application gets in place of Hibernate's own.
     *
     * @param scopedEntities those for which the tenant filter must prove to be in force
     */
    EntityManagerFactory standIn(
            SessionFactoryImplementor factory,
            SideSessions sideSessions,
            BulkUnlinks unlinks,
            List<Class<?>> scopedEntities);

    /** The text to send for a statement that Hibernate is about to prepare and run on this thread. */
    String fitted(String statement);
}
