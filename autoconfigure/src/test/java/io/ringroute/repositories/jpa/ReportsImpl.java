package io.ringroute.repositories.jpa;

import jakarta.persistence.EntityManager;

class ReportsImpl implements Reports {

    private final EntityManager manager;

    ReportsImpl(EntityManager manager) {
        this.manager = manager;
    }

    @Override
    public long countWithEntityManager(String tenant) {
        return manager.createQuery("select count(p) from Purchase p", Long.class)
                .getSingleResult();
    }
}
