package io.ringroute.internal.jpa;

import jakarta.persistence.EntityManagerFactory;
import org.hibernate.engine.spi.SessionFactoryImplementor;

/** Has the queries of a persistence unit find their own shards. */
public interface QueryRouting {
    /** The factory that the application gets in place of Hibernate's own. */
    EntityManagerFactory standIn(SessionFactoryImplementor factory, SideSessions sideSessions);

    /** The text to send for a statement that Hibernate is about to prepare and run on this thread. */
    String fitted(String statement);
}
