package io.ringroute.repositories.jpa;

import io.ringroute.repositories.Purchase;
import jakarta.persistence.Entity;
import jakarta.persistence.FetchType;
import jakarta.persistence.Id;
import jakarta.persistence.ManyToOne;

/** Has no key, and lives with its purchase. */
@Entity
public class Note {
    @Id
    public String id;

    @ManyToOne(fetch = FetchType.LAZY)
    public Purchase purchase;
}
