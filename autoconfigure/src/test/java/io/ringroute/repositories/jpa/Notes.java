package io.ringroute.repositories.jpa;

import org.springframework.data.jpa.repository.JpaRepository;

public interface Notes extends JpaRepository<Note, String> {}
