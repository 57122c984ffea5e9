package io.ringroute.repositories.jpa;

/** A custom fragment. */
public interface Reports {
    long countWithEntityManager(String tenant);
}
